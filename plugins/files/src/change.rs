//! `write_file`, `move_file` and `delete_file`.

use std::io::{self, ErrorKind, Write};

use crate::fs::{FilePath, Kind};
use crate::text::counted;

pub fn write(file: &FilePath, content: &str) -> io::Result<String> {
    with_folders(file, &|| file.create()?.write_all(content.as_bytes()))?;
    Ok(format!("wrote {} to {file}", counted(content.len(), "byte")))
}

pub fn rename(source: &FilePath, to: &str, overwrite: bool) -> io::Result<String> {
    let destination = &FilePath::new(to);
    // Checked first, so that a mistaken source leaves no new folders behind.
    source.own_kind()?.ok_or_else(|| io::Error::other("the source does not exist"))?;
    if destination.as_str().starts_with(source.join("").as_str()) {
        return Err(io::Error::other("the destination is inside the source"));
    }
    let existing = destination.own_kind()?;
    if existing == Some(Kind::Directory) || to.ends_with('/') {
        return Err(io::Error::other("the destination is a folder; give the whole new path"));
    } else if existing.is_some() && !overwrite {
        return Err(io::Error::other("the destination exists; set overwrite to replace it"));
    }
    with_folders(destination, &|| source.rename(destination))?;
    Ok(format!("moved {source} to {destination}"))
}

pub fn delete(path: &FilePath) -> io::Result<String> {
    match path.own_kind()? {
        Some(Kind::Directory) => path.remove_folder()?,
        _ => path.remove_file()?,
    }
    Ok(format!("deleted {path}"))
}

/// Makes `path`, and its folders only if they turn out to be missing: those that exist may lie
/// above the grant, where an attempt would be a denial.
fn with_folders(path: &FilePath, make: &dyn Fn() -> io::Result<()>) -> io::Result<()> {
    match (make(), path.parent()) {
        (Err(error), Some(parent)) if error.kind() == ErrorKind::NotFound => {
            with_folders(&parent, &|| parent.make_folder())?;
            make()
        }
        (result, _) => result,
    }
}
