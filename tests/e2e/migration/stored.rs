//! Puts a run from tests/journals/0.1/ into a project, as Paddock 0.1 left it.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::support::{Finished, ModelServer, Project, repository};

const PATH_BYTES: usize = 96;

pub struct StoredRun {
    pub project: Project,
    pub id: String,
    /// What 0.1 showed of it, its configuration, and its workspace before and after.
    pub expected: Value,
}

impl StoredRun {
    pub fn new(name: &str) -> Self {
        let mut project = Project::new();
        project.folder = format!("{:w<PATH_BYTES$}", project.folder.display().to_string()).into();
        let workspace = project.folder.to_str().unwrap().to_owned();
        assert_eq!(workspace.len(), PATH_BYTES, "the path of the temporary folder is too long");
        let stored = repository().join("tests/journals/0.1").join(name);
        let load = |path: &Path| with_workspace(fs::read(path).unwrap(), &workspace);

        let expected: Value = serde_json::from_slice(&load(&stored.join("expected.json"))).unwrap();
        for (path, text) in expected["after"].as_object().unwrap() {
            project.write(path, text.as_str().unwrap());
            // Saved copies hold the modes too.
            let file = project.folder.join(path);
            fs::set_permissions(file.parent().unwrap(), PermissionsExt::from_mode(0o755)).unwrap();
            fs::set_permissions(file, PermissionsExt::from_mode(0o644)).unwrap();
        }
        let id = expected["show"]["run_id"].as_str().unwrap().to_owned();
        let run = Self { project, id, expected };
        for file in files_in(&stored.join("run")) {
            let content = match file.file_name().unwrap().to_str().unwrap() {
                "journal" => sealed_journal(str::from_utf8(&load(&file)).unwrap()).into_bytes(),
                "log" => sealed_log(load(&file)),
                _ => load(&file),
            };
            let target = run.path(file.strip_prefix(stored.join("run")).unwrap());
            run.project.write(target.to_str().unwrap(), content);
        }
        run
    }

    /// A file in the run's folder.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.project.home.join("state/runs").join(&self.id).join(name)
    }

    pub fn journal(&self) -> String {
        fs::read_to_string(self.path("journal")).unwrap()
    }

    pub fn edit_journal(&self, edit: impl FnOnce(String) -> String) {
        fs::write(self.path("journal"), sealed_journal(&edit(self.journal()))).unwrap();
    }

    pub fn is_migrated(&self) -> bool {
        self.journal().starts_with("paddock-journal 2\n")
    }

    /// Gives the project the run's configuration, as `edit` leaves it, and `model`.
    pub fn configure(&self, model: &ModelServer, edit: impl FnOnce(&str) -> String) {
        let config = edit(self.expected["config"].as_str().unwrap());
        self.project.configure(&format!("{config}\n{}max_output_tokens = 500", model.table()));
    }

    /// `paddock COMMAND RUN MORE…`.
    pub fn paddock(&self, command: &str, more: &[&str]) -> Finished {
        self.project.paddock(&[&[command, &self.id], more].concat())
    }

    #[track_caller]
    pub fn json(&self, command: &str, more: &[&str]) -> Value {
        self.paddock(command, &[more, &["--json"]].concat()).ok().json()
    }

    /// Asserts that the workspace has the files that it had before the run, and no others.
    #[track_caller]
    pub fn assert_undone(&self) {
        let files = self.project.snapshot().into_iter().filter_map(|(path, (_, content))| {
            let path = path.to_str().unwrap().to_owned();
            let is_ours = path == "paddock.toml" || path.ends_with(".wasm");
            Some((path, String::from_utf8(content.filter(|_| !is_ours)?).unwrap().into()))
        });
        assert_eq!(Value::Object(files.collect()), self.expected["before"]);
    }
}

fn files_in(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else { return vec![path.to_owned()] };
    entries.flat_map(|entry| files_in(&entry.unwrap().path())).collect()
}

fn with_workspace(mut bytes: Vec<u8>, workspace: &str) -> Vec<u8> {
    let placeholder = format!("{:_<PATH_BYTES$}", "/WORKSPACE");
    for at in 0..bytes.len() {
        if bytes[at..].starts_with(placeholder.as_bytes()) {
            bytes[at..][..PATH_BYTES].copy_from_slice(workspace.as_bytes());
        }
    }
    bytes
}

/// The journal with the right checksums.
fn sealed_journal(journal: &str) -> String {
    let seal =
        |line: &str| format!("{:08x} {}\n", crc32fast::hash(&line.as_bytes()[9..]), &line[9..]);
    "paddock-journal 1\n".to_owned() + &journal.lines().skip(1).map(seal).collect::<String>()
}

/// The log of saved copies with the right checksums.
fn sealed_log(mut log: Vec<u8>) -> Vec<u8> {
    let number = |bytes: &[u8]| bytes.iter().rfold(0, |sum, byte| sum << 8 | usize::from(*byte));
    let mut at = "paddock changes 1\n".len();
    while at < log.len() {
        let body = log[at + 8..][..number(&log[at..at + 4])].to_vec();
        log[at + 4..at + 8].copy_from_slice(&crc32fast::hash(&body).to_le_bytes());
        at += 8 + body.len();
        // A file's content follows, if that is where the record says it is.
        if body.get(1) == Some(&b'f') && number(&body[14..22]) == at {
            at += number(&body[6..14]);
        }
    }
    log
}
