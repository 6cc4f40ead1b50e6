//! Commands that the host runs: other components, programs, and the agent's tools.

use std::sync::Arc;

use bashkit::{
    BashBuilder, Builtin, BuiltinContext, CommandResolver, Error, ExecResult, Result, async_trait,
};
use serde_json::{Map, Value};

use super::limited::{advice, refusal};
use crate::fs;
use crate::host::{Finished, Host, Invocation};

pub fn register(mut builder: BashBuilder, host: &'static dyn Host) -> BashBuilder {
    for name in host.commands() {
        builder = builder.builtin(name.clone(), Box::new(Program { host, name }));
    }
    builder.command_resolver(Arc::new(Unknown(host)))
}

fn result(name: &str, finished: std::result::Result<Finished, String>, failure: i32) -> ExecResult {
    match finished {
        Ok(Finished { status, stdout, stderr }) => {
            ExecResult { stderr: stderr.into(), ..ExecResult::with_code(stdout, status) }
        }
        Err(cause) => ExecResult::err(format!("{name}: {}\n", cause.trim_end()), failure),
    }
}

struct Program {
    host: &'static dyn Host,
    name: String,
}

impl Program {
    fn run(
        &self,
        args: &[String],
        context: &BuiltinContext,
    ) -> std::result::Result<Finished, String> {
        self.host.run_command(Invocation {
            name: &self.name,
            args,
            env: context.env.clone().into_iter().collect(),
            cwd: context.cwd.to_string_lossy().into(),
            stdin: context.stdin_bytes().unwrap_or_default(),
        })
    }
}

#[async_trait]
impl Builtin for Program {
    async fn execute(&self, context: BuiltinContext<'_>) -> Result<ExecResult> {
        if bashkit::files::changed_umask().is_some() {
            let cause = "it would ignore the changed umask. Set that in a subshell, or use `chmod`";
            return Ok(result(&self.name, Err(cause.into()), 126));
        }
        // `<(command)` exists only inside the interpreter, so others get a copy in /tmp.
        let (mut args, mut copies) = (context.args.to_vec(), Vec::new());
        for arg in &mut args {
            if let Some(number) = arg.strip_prefix("/dev/fd/")
                && let Ok(bytes) = context.fs.read_file(arg.as_ref()).await
            {
                *arg = format!("/tmp/.fd-{number}");
                fs::write(arg, &bytes)?;
                copies.push(arg.clone());
            }
        }
        let finished = self.run(&args, &context);
        for copy in copies {
            // The command may have removed it.
            let _ = fs::remove_file(&copy);
        }
        match finished {
            // This ends the whole line, since the rest of a pipeline would succeed with no data.
            Err(cause) => Err(Error::Execution(format!("{}: {cause}", self.name))),
            finished => Ok(result(&self.name, finished, 1)),
        }
    }
}

/// Looks at the names that nothing else answers to.
struct Unknown(&'static dyn Host);

impl CommandResolver for Unknown {
    fn resolve(&self, name: &str) -> Option<Arc<dyn Builtin>> {
        let program = Program { host: self.0, name: name.to_owned() };
        let is_tool = self.0.tools().iter().any(|tool| tool == name);
        Some(if is_tool { Arc::new(Tool(program)) } else { Arc::new(Missing(program)) })
    }

    fn refusal(&self, name: &str, args: &[String]) -> Option<String> {
        refusal(name, args)
    }
}

struct Missing(Program);

#[async_trait]
impl Builtin for Missing {
    async fn execute(&self, context: BuiltinContext<'_>) -> Result<ExecResult> {
        let name = &self.0.name;
        if let Some(advice) = advice(name) {
            return Ok(ExecResult::err(format!("{name}: {advice}\n"), 127));
        }
        // The host knows why it does not offer a name, and what would allow it.
        let finished = self.0.run(context.args, &context).map_err(|why| {
            format!("command not found: {why}. `compgen -c` lists those that it has.")
        });
        Ok(result(name, finished, 127))
    }
}

struct Tool(Program);

#[async_trait]
impl Builtin for Tool {
    async fn execute(&self, context: BuiltinContext<'_>) -> Result<ExecResult> {
        let Program { host, name } = &self.0;
        let arguments = tool_arguments(context.args, context.stdin_bytes().unwrap_or_default());
        let arguments = arguments.ok_or_else(|| {
            format!(
                "give one JSON object, as in {name} '{{\"key\": \"value\"}}', or - to read it \
                 from standard input, or words such as key=text and key:=JSON"
            )
        });
        Ok(result(name, arguments.and_then(|arguments| host.call_tool(name, &arguments)), 1))
    }
}

fn tool_arguments(args: &[String], stdin: &[u8]) -> Option<String> {
    match args {
        [only] if only == "-" => return String::from_utf8(stdin.to_vec()).ok(),
        [only] if only.trim_start().starts_with('{') => return Some(only.clone()),
        _ => {}
    }
    let fields = args.iter().map(|word| {
        let (key, value) = word.split_once('=')?;
        Some(match key.strip_suffix(':') {
            Some(key) => (key.to_owned(), serde_json::from_str(value).ok()?),
            None => (key.to_owned(), value.into()),
        })
    });
    Some(Value::Object(fields.collect::<Option<Map<_, _>>>()?).to_string())
}
