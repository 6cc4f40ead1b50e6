//! What the interpreter and the library's commands see: the host's files, `/dev/null`, and a file
//! in `/bin` and `/usr/bin` for each command, so that `#!/usr/bin/env bash` and `which` work.

use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};

use bashkit::files::{GUESSED_MODE, LOOKUPS, Lookups};
use bashkit::{DirEntry, FileSystem, FileSystemExt, FileType, Metadata, Result, async_trait};

use super::{Stat, error};

const NULL: &str = "/dev/null";
const PROGRAM_FOLDERS: [&str; 2] = ["/bin", "/usr/bin"];

type Names = HashSet<String>;

pub struct ShellFiles {
    workspace: PathBuf,
    programs: LazyLock<Names, Box<dyn FnOnce() -> Names + Send>>,
}

impl ShellFiles {
    pub fn new(workspace: &str, programs: impl FnOnce() -> Names + Send + 'static) -> Self {
        LOOKUPS.get_or_init(|| Lookups {
            mode: |path| super::mode(path, true).ok(),
            identity: |path| super::identity(path).ok(),
            umask: super::system::umask,
        });
        Self { workspace: workspace.into(), programs: LazyLock::new(Box::new(programs)) }
    }

    /// The command that a path names, if it is where programs are kept.
    fn program<'a>(&self, path: &'a str) -> Option<io::Result<&'a str>> {
        let (folder, name) = path.rsplit_once('/')?;
        // A virtual environment's interpreter is a link to a native one, outside the grant.
        let is_venv_python = || {
            matches!(name, "python" | "python3")
                && Path::new(folder) == self.workspace.join(".venv/bin")
                && super::stat(path, false).is_ok_and(|found| found.kind.is_symlink())
        };
        if !PROGRAM_FOLDERS.contains(&folder) && !is_venv_python() {
            return None;
        }
        Some(if self.programs.contains(name) { Ok(name) } else { Err(error(ErrorKind::NotFound)) })
    }

    fn metadata(&self, path: &Path, follows_link: bool) -> Result<Metadata> {
        let name = text(path)?;
        if let Some(program) = self.program(name) {
            program?;
            return Ok(Metadata { mode: 0o755, ..made_up(FileType::File) });
        }
        // `realpath` and `pwd -P` look at each folder above the workspace, which is not granted.
        let is_above = self.workspace.parent().is_some_and(|parent| parent.starts_with(path));
        Ok(match name {
            NULL => made_up(FileType::Fifo),
            "/dev" | "/usr" | "/bin" | "/usr/bin" => made_up(FileType::Directory),
            _ if is_above => made_up(FileType::Directory),
            _ => metadata(super::stat(name, follows_link)?),
        })
    }
}

fn text(path: &Path) -> io::Result<&str> {
    path.to_str().ok_or_else(|| error(ErrorKind::NotFound))
}

/// The few commands that need the mode ask for it, since that is a further call to the host.
fn metadata(Stat { kind, size, modified }: Stat) -> Metadata {
    Metadata { size, mode: GUESSED_MODE, modified, created: modified, ..made_up(kind) }
}

fn made_up(kind: FileType) -> Metadata {
    let mode = if kind.is_dir() { 0o755 } else { 0o644 };
    Metadata { file_type: kind, size: 0, mode, modified: UNIX_EPOCH, created: UNIX_EPOCH }
}

fn put(path: &Path, content: &[u8], appends: bool) -> Result<()> {
    match text(path)? {
        NULL => Ok(()),
        path => Ok(super::put(path, content, appends)?),
    }
}

impl FileSystemExt for ShellFiles {}

#[async_trait]
impl FileSystem for ShellFiles {
    async fn read_file(&self, path: &Path) -> Result<Vec<u8>> {
        let path = text(path)?;
        if let Some(program) = self.program(path) {
            // The library runs the command itself when it finds a file that starts like this.
            return Ok(format!("#!/bin/sh\n# bashkit builtin: {}\n", program?).into());
        }
        match path {
            NULL => Ok(Vec::new()),
            "/dev/zero" | "/dev/urandom" | "/dev/random" => {
                Err(io::Error::other(format!("it has no end: use `head -c BYTES {path} | …`"))
                    .into())
            }
            _ => Ok(super::read(path)?),
        }
    }

    async fn write_file(&self, path: &Path, content: &[u8]) -> Result<()> {
        put(path, content, false)
    }

    async fn append_file(&self, path: &Path, content: &[u8]) -> Result<()> {
        put(path, content, true)
    }

    async fn mkdir(&self, path: &Path, recursive: bool) -> Result<()> {
        Ok(if recursive { super::create_dir_all } else { super::create_dir }(text(path)?)?)
    }

    async fn remove(&self, path: &Path, recursive: bool) -> Result<()> {
        let path = text(path)?;
        Ok(match super::stat(path, false)?.kind {
            FileType::Directory if !recursive => super::remove_dir(path),
            _ => super::remove_all(path),
        }?)
    }

    async fn stat(&self, path: &Path) -> Result<Metadata> {
        self.metadata(path, true)
    }

    async fn lstat(&self, path: &Path) -> Result<Metadata> {
        self.metadata(path, false)
    }

    async fn read_dir(&self, path: &Path) -> Result<Vec<DirEntry>> {
        let folder = text(path)?;
        let entries = super::list(folder)?.into_iter().map(|(name, kind)| {
            // An entry that cannot be described gives its error when it is opened.
            let described = self.metadata(super::join(folder, &name).as_ref(), false);
            DirEntry { name, metadata: described.unwrap_or_else(|_| made_up(kind)) }
        });
        Ok(entries.collect())
    }

    async fn exists(&self, path: &Path) -> Result<bool> {
        Ok(self.metadata(path, true).is_ok())
    }

    async fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        Ok(super::rename(text(from)?, text(to)?)?)
    }

    async fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        put(to, &self.read_file(from).await?, false)
    }

    async fn symlink(&self, _: &Path, _: &Path) -> Result<()> {
        Err(io::Error::other("links cannot be made here").into())
    }

    async fn read_link(&self, path: &Path) -> Result<PathBuf> {
        Ok(super::read_link(text(path)?)?.into())
    }

    async fn chmod(&self, path: &Path, mode: u32) -> Result<()> {
        Ok(super::set_mode(text(path)?, mode)?)
    }

    async fn set_modified_time(&self, path: &Path, time: SystemTime) -> Result<()> {
        Ok(super::set_modified(text(path)?, time)?)
    }
}
