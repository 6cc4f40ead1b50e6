//! Replaces the configuration and the lock together.

use std::{
    fs::{self, File, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

/// A file as it was before a change was planned. It need not exist.
#[derive(Debug)]
pub struct FileSnapshot {
    path: PathBuf,
    bytes: Option<Vec<u8>>,
}

impl FileSnapshot {
    pub fn take(path: &Path) -> Result<Self> {
        ensure!(path.is_file() || !path.exists(), "{} is not a regular file", path.display());
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            read => Some(read.with_context(|| format!("cannot read {}", path.display()))?),
        };
        // A link stays a link: it is the file behind it that is replaced.
        Ok(Self { path: path.canonicalize().unwrap_or_else(|_| path.to_owned()), bytes })
    }

    /// `text` with the encoding, byte order mark and line endings that this file has.
    fn encode(&self, text: &str) -> Vec<u8> {
        let old = self.bytes.as_deref().unwrap_or_default();
        let count = |byte| old.iter().filter(|own| **own == byte).count();
        let text = text.replace("\r\n", "\n");
        let text = if count(b'\r') * 2 > count(b'\n') { text.replace('\n', "\r\n") } else { text };
        let marked = || format!("\u{feff}{text}");
        match old {
            [0xef, 0xbb, 0xbf, ..] => marked().into_bytes(),
            [0xff, 0xfe, ..] => marked().encode_utf16().flat_map(u16::to_le_bytes).collect(),
            [0xfe, 0xff, ..] => marked().encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.into_bytes(),
        }
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    fn stage(&self, bytes: &[u8]) -> io::Result<NamedTempFile> {
        let mut builder = tempfile::Builder::new();
        let mut file =
            builder.permissions(Permissions::from_mode(0o666)).tempfile_in(self.folder())?;
        if let Ok(old) = fs::metadata(&self.path) {
            if old.permissions().readonly() {
                return Err(io::Error::other("it is read-only"));
            }
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        Ok(file)
    }

    fn put_back(&self) -> io::Result<()> {
        match &self.bytes {
            Some(bytes) => Ok(self.stage(bytes)?.persist(&self.path).map(drop)?),
            None => fs::remove_file(&self.path),
        }
    }

    fn unwritable(&self) -> String {
        format!("cannot write {}", self.path.display())
    }
}

/// Gives each file its new text, in order, or leaves them all as they were. It refuses if any has
/// changed since its snapshot; one whose text is `None` is only checked for that.
pub fn replace_together(changes: &[(&FileSnapshot, Option<&str>)]) -> Result<()> {
    let Some((first, _)) = changes.first() else { return Ok(()) };
    let folder_lock = File::open(first.folder()).with_context(|| first.unwritable())?;
    // Some network file systems cannot lock; then only the comparison below guards the files.
    let _ = folder_lock.lock();

    let mut staged = Vec::new();
    for (file, text) in changes {
        let is_untouched = FileSnapshot::take(&file.path)?.bytes == file.bytes;
        ensure!(
            is_untouched,
            "{} changed meanwhile, so nothing was saved; try again",
            file.path.display()
        );
        let bytes = text.map(|text| file.encode(text));
        if let Some(bytes) = bytes.filter(|bytes| Some(bytes) != file.bytes.as_ref()) {
            staged.push((*file, file.stage(&bytes).with_context(|| file.unwritable())?));
        }
    }
    let mut replaced: Vec<&FileSnapshot> = Vec::new();
    for (file, new) in staged {
        if let Err(error) = new.persist(&file.path) {
            for done in replaced {
                done.put_back()
                    .with_context(|| format!("cannot restore {}", done.path.display()))?;
            }
            return Err(error.error).with_context(|| file.unwritable());
        }
        replaced.push(file);
    }
    Ok(())
}
