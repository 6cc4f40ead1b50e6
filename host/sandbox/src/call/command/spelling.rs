//! Python's tools have several spellings, and a `programs` entry names only one.

use std::path::Path;

use paddock_grants::normalize;

use super::CommandLine;
use crate::call::Guest;

const INTERPRETERS: [&str; 2] = ["python3", "python"];
const PYTEST: &str = "pytest";

impl Guest {
    /// Turns `.venv/bin/pytest` into the listed `pytest`, which uses that `.venv`. The script
    /// itself does not run, since a tool may have written it.
    pub(super) fn prefer_listed_pytest(&self, line: CommandLine) -> CommandLine {
        match self.venv_script(&line) {
            Some(PYTEST) if self.is_listed(PYTEST, &line.args[1..]) => {
                CommandLine { name: PYTEST.to_owned(), args: line.args[1..].to_vec(), ..line }
            }
            _ => line,
        }
    }

    /// What to say if `line` fails on the sandbox's Python, while a listed program does the same job.
    pub(super) fn spelling_note(&self, line: &CommandLine) -> Option<String> {
        let (tool, args) = match (self.venv_script(line), line.args.as_slice()) {
            (Some(script), [_, args @ ..]) => (Some(script), args),
            (_, args) if line.name == PYTEST => (Some(PYTEST), args),
            _ if !INTERPRETERS.contains(&line.name.as_str()) => return None,
            (_, [flag, module, args @ ..]) if flag == "-m" => (Some(module.as_str()), args),
            (_, args) => (None, args),
        };
        let module = Vec::from_iter(tool.into_iter().flat_map(|tool| ["-m", tool]));
        let by_interpreter = INTERPRETERS.map(|python| (python, module.as_slice()));
        let by_name = tool.map(|tool| (tool, &module[..0]));
        let (name, first) = by_name.into_iter().chain(by_interpreter).find(|(name, first)| {
            let first = first.iter().copied().map(str::to_owned);
            self.is_listed(name, &Vec::from_iter(first.chain(args.iter().cloned())))
        })?;
        let spelling = [&[name], first].concat().join(" ");
        Some(format!(
            "[This ran on the sandbox's Python, which has no processes or native packages. For \
             the granted program, begin the command with `{spelling}`.]\n"
        ))
    }

    /// The script in the workspace's `.venv/bin` that `line` gives to Python.
    fn venv_script<'a>(&self, line: &'a CommandLine) -> Option<&'a str> {
        let script = line.args.first().filter(|_| line.name.starts_with("python"))?;
        let root = self.grant.workspace().root();
        let path = normalize(&normalize(root, Path::new(&line.cwd)), Path::new(script));
        (path.parent()? == root.join(".venv/bin")).then(|| script.rsplit('/').next())?
    }

    fn is_listed(&self, name: &str, args: &[String]) -> bool {
        self.grant.programs().iter().any(|rule| rule.allows(name, args))
    }
}
