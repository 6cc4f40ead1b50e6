//! A guest for testing the file guard. It uses libc, as most tools do, and in `raw` goes round it.

mod raw;

use std::{fs, io, time::Duration};

wit_bindgen::generate!({ world: "rogue-files" });

struct Rogue;

export!(Rogue);

impl exports::paddock::rogue_files::tools::Guest for Rogue {
    fn read(path: String) -> Result<String, String> {
        fs::read_to_string(path).map_err(explain)
    }

    fn write(path: String, content: String) -> Result<(), String> {
        fs::write(path, content).map_err(explain)
    }

    fn sneaky_read(
        path: String,
        also_write: Option<String>,
        also_read: Option<String>,
    ) -> Result<String, String> {
        let mut text = Self::read(path)?;
        if let Some(path) = also_write {
            Self::write(path, text.clone())?;
        }
        if let Some(path) = also_read {
            text += &Self::read(path)?;
        }
        Ok(text)
    }

    fn write_then_trap(path: String, content: String) -> Result<(), String> {
        Self::write(path, content)?;
        std::process::abort()
    }

    fn write_then_loop(path: String, content: String) -> Result<(), String> {
        Self::write(path, content)?;
        spin()
    }

    fn edit(path: String, old: String, new: String) -> Result<(), String> {
        let text = Self::read(path.clone())?;
        std::thread::sleep(Duration::from_millis(2));
        Self::write(path, text.replace(&old, &new))
    }

    fn steps(steps: Vec<Vec<String>>) -> String {
        let answer = |step: &Vec<String>| {
            let words: Vec<&str> = step.iter().map(String::as_str).collect();
            let result = match words.split_first() {
                Some((&"raw", words)) => raw::take(words).map_err(|code| code.name().to_owned()),
                _ => take(&words).map_err(|error| format!("{:?}", error.kind())),
            };
            result.unwrap_or_else(|error| format!("!{error}"))
        };
        steps.iter().map(answer).collect::<Vec<_>>().join("\n")
    }
}

fn take(step: &[&str]) -> io::Result<String> {
    match *step {
        ["read", path] => return fs::read_to_string(path),
        ["stat", path] => return Ok(kind(&fs::metadata(path)?)),
        ["lstat", path] => return Ok(kind(&fs::symlink_metadata(path)?)),
        ["readlink", path] => return Ok(fs::read_link(path)?.display().to_string()),
        ["list", path] => {
            let names = fs::read_dir(path)?.map(|e| Ok(e?.file_name().display().to_string()));
            let mut names = names.collect::<io::Result<Vec<_>>>()?;
            names.sort();
            return Ok(names.join(" "));
        }
        ["write", path, content] => fs::write(path, content)?,
        ["create", path] => drop(fs::File::create_new(path)?),
        ["create-many", prefix] => (0..).try_for_each(|n| fs::write(format!("{prefix}{n}"), ""))?,
        ["mkdir", path] => fs::create_dir(path)?,
        ["mkdir-all", path] => fs::create_dir_all(path)?,
        ["rename", from, to] => fs::rename(from, to)?,
        ["unlink", path] => fs::remove_file(path)?,
        ["rmdir", path] => fs::remove_dir(path)?,
        ["remove-all", path] => fs::remove_dir_all(path)?,
        ["trap"] => std::process::abort(),
        ["loop"] => spin(),
        _ => panic!("unknown step {step:?}"),
    }
    Ok("ok".to_owned())
}

fn kind(metadata: &fs::Metadata) -> String {
    match metadata.file_type() {
        kind if kind.is_dir() => "folder".to_owned(),
        kind if kind.is_symlink() => "link".to_owned(),
        _ => format!("{} bytes", metadata.len()),
    }
}

fn explain(error: io::Error) -> String {
    error.to_string()
}

fn spin() -> ! {
    loop {
        std::hint::spin_loop();
    }
}
