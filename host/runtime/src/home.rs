use std::{
    env,
    fs::{DirBuilder, File},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use etcetera::BaseStrategy;
use paddock_sandbox::{Compiler, Sandbox, SandboxConfig};

use crate::{Error, Result, paths::resolve};

/// The folders in which Paddock keeps its own files. No guest can reach them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home {
    /// The user's `config.toml`.
    pub config: PathBuf,
    /// Runs and trust.
    pub state: PathBuf,
    /// Compiled code and downloaded plugins.
    pub cache: PathBuf,
}

impl Home {
    /// Under `PADDOCK_HOME` if that is set, else in the platform's usual folders.
    pub fn locate() -> Result<Self> {
        match env::var_os("PADDOCK_HOME").filter(|folder| !folder.is_empty()) {
            Some(folder) => Ok(Self::under(&resolve(&crate::paths::current_folder()?, folder))),
            None => Self::usual().ok_or_else(|| Error::usage("no home folder; set PADDOCK_HOME")),
        }
    }

    /// Everything below one absolute `folder`.
    pub fn under(folder: &Path) -> Self {
        Self {
            config: folder.join("config"),
            state: folder.join("state"),
            cache: folder.join("cache"),
        }
    }

    pub(crate) fn usual() -> Option<Self> {
        let base = etcetera::choose_base_strategy().ok()?;
        Some(Self {
            config: base.config_dir().join("paddock"),
            state: base.state_dir().unwrap_or_else(|| base.data_dir()).join("paddock"),
            cache: base.cache_dir().join("paddock"),
        })
    }

    pub(crate) fn sandbox(&self, compiler: Compiler) -> Sandbox {
        Sandbox::new(SandboxConfig::new(self.cache.clone(), self.state.clone(), compiler))
    }

    pub(crate) fn user_config(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub(crate) fn folders(&self) -> [&Path; 3] {
        [&self.config, &self.state, &self.cache]
    }
}

/// Makes `folder` and its missing parents, for their owner alone.
pub(crate) fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Writes `file` for its owner alone, making its folder if need be.
pub(crate) fn write_private(file: &Path, content: &[u8]) -> io::Result<()> {
    file.parent().map_or(Ok(()), create_private)?;
    File::options()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(file)?
        .write_all(content)
}
