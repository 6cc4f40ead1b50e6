//! A workspace to measure in, and the ways to reach Paddock there.

use std::{
    env, fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};
use paddock_runtime::{CallOptions, Caller, Compiler, Config, Home, Options, Paddock};
use serde_json::Value;
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};

use crate::measure;

pub const FILES: &str = "[plugins.files]\nread_only = ['.']\nsafe_for_sub_agent = true\n";
pub const NOTES: usize = 100;

pub struct TestProject(TempDir);

/// Paddock as a library, in this process.
pub struct Library {
    runtime: Runtime,
    caller: Caller,
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

/// The `paddock` that was built with this program.
pub fn binary() -> PathBuf {
    env::current_exe().unwrap_or_default().with_file_name("paddock")
}

/// What `benches/run` has installed.
pub fn installed(path: &str) -> PathBuf {
    repository("target/bench").join(path)
}

pub fn test_guest(name: &str) -> PathBuf {
    repository(&format!("host/sandbox/tests/components/{name}.wasm"))
}

pub fn plugin_table(name: &str, component: &Path) -> String {
    format!("[plugins.{name}]\nsource = {component:?}\n")
}

/// `bytes` of lines of words, the same for the same `seed`.
pub fn prose(seed: usize, bytes: usize) -> String {
    const WORDS: &str = "the a fence gate \"horse\" field rain of and walks under oak river stone";
    let (words, mut random) =
        (Vec::from_iter(WORDS.split(' ')), fastrand::Rng::with_seed(seed as u64));
    let mut text = String::new();
    while text.len() < bytes {
        text += words[random.usize(..words.len())];
        text.push(if random.u8(..12) == 0 { '\n' } else { ' ' });
    }
    text.truncate(bytes - 1);
    text + "."
}

/// The path and text of one of the 2 KB files that every project has.
pub fn note(number: usize) -> (String, String) {
    (format!("notes/{number}.txt"), prose(number, 2048))
}

fn bytes_under(path: &Path) -> Result<u64> {
    let metadata = path.symlink_metadata()?;
    if !metadata.is_dir() {
        return Ok(metadata.len());
    }
    fs::read_dir(path)?.map(|entry| bytes_under(&entry?.path())).sum()
}

impl TestProject {
    pub fn new(config: &str) -> Result<Self> {
        let project = Self(tempfile::Builder::new().prefix("paddock-bench").tempdir()?);
        for (path, text) in (0..NOTES).map(note) {
            project.write(&path, &text)?;
        }
        project.write("paddock.toml", config)?;
        let cache = installed("home/cache");
        fs::create_dir_all(&cache)?;
        fs::create_dir(project.home())?;
        symlink(cache, project.home().join("cache"))?;
        measure::process(&project.paddock(&["trust"]))?;
        Ok(project)
    }

    pub fn empty_cache(&self) -> Result<()> {
        Ok(fs::remove_file(self.home().join("cache"))?)
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join("workspace").join(path)
    }

    pub fn home(&self) -> PathBuf {
        self.0.path().join("home")
    }

    /// The bytes of all that Paddock keeps of this project's runs.
    pub fn stored_bytes(&self) -> Result<u64> {
        bytes_under(&self.home().join("state"))
    }

    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        let path = self.path(path);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        Ok(fs::write(path, text)?)
    }

    /// Fills `folder` with files of 2 KB, 50 to a folder, one in 200 with a needle in its last line.
    /// Returns what a search for `needle` finds.
    pub fn plant_tree(&self, folder: &str, files: usize) -> Result<String> {
        let mut found = String::new();
        for number in 0..files {
            let path =
                format!("{folder}/{:02}/{:02}/{number:06}.txt", number / 2500, number / 50 % 50);
            let mut text = prose(number, 2048);
            if number % 200 == 7 {
                text += "\nthe needle\n";
                found += &format!("{path}:{}:the needle\n", text.lines().count());
            }
            self.write(&path, &text)?;
        }
        Ok(found)
    }

    /// Copies the source files of this machine's Python library to `lib`, and returns their paths.
    pub fn copy_python_library(&self) -> Result<Vec<String>> {
        const COPY: &str = r#"here=$PWD; cd "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"
            mkdir "$here/lib"; find * -name site-packages -prune -o -name '*.py' -type f -print | sort |
            tee /dev/fd/3 | xargs cp --parents -t "$here/lib""#;
        let script = format!("({COPY}) 3>&1");
        let (_, paths) =
            measure::process(&self.command("bash", &["-eo", "pipefail", "-c", &script]))?;
        Ok(paths.lines().map(|path| format!("lib/{path}")).collect())
    }

    pub fn command(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(arguments).current_dir(self.path("")).env("NO_PROXY", "127.0.0.1");
        command
    }

    /// `paddock` with an empty cache.
    pub fn cold(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(binary(), arguments);
        command.env("PADDOCK_HOME", self.0.path().join(format!("cold-{}", fastrand::u64(..))));
        command
    }

    /// `paddock` with a home of this project's, and a cache that all projects share.
    pub fn paddock(&self, arguments: &[&str]) -> Command {
        let mut command = self.cold(arguments);
        command.env("PADDOCK_HOME", self.home());
        command
    }

    pub fn call(&self, tool: &str, arguments: &Value) -> Command {
        self.paddock(&["call", tool, &arguments.to_string()])
    }

    pub fn library(&self) -> Result<Library> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let options = Options { folder: Some(self.path("")), ..Options::default() };
        let config = Config::load(&options, Home::under(&self.home()))?;
        let compiler = Compiler::Child(binary());
        let caller = runtime.block_on(Paddock::new(config, compiler))?.caller(None)?;
        Ok(Library { runtime, caller })
    }
}

impl Library {
    pub fn call(&self, tool: &str, arguments: &str) -> Result<String> {
        let call = self.caller.call(tool, arguments, CallOptions::default());
        let result = self.runtime.block_on(call)?;
        ensure!(result.error.is_none(), "{tool} failed: {}", result.content);
        Ok(result.content.to_text())
    }
}
