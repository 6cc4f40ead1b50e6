//! `list_directory` and `find_files`.

use std::io;

use crate::Content;
use crate::fs::{FilePath, Kind};
use crate::page::Page;
use crate::walk::{self, Filter};

pub fn list(folder: &FilePath, mut page: Page) -> io::Result<Content> {
    for entry in folder.list()?.entries {
        let suffix = if entry.type_ == Kind::Directory { "/" } else { "" };
        let name = FilePath::new(&entry.name);
        if page.push(format_args!("{name}{suffix}")).is_break() {
            break;
        }
    }
    Ok(page.finish("empty folder"))
}

pub fn find(folder: &FilePath, filter: &Filter, mut page: Page) -> io::Result<Content> {
    walk::walk(folder, filter, &mut page, &mut |file, page| page.push(file))?;
    Ok(page.finish("no files match"))
}
