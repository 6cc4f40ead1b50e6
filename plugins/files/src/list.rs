//! `list_directory` and `find_files`.

use std::io;

use crate::fs::{Kind, Place};
use crate::page::Page;
use crate::walk::{self, Filter};

pub fn list(folder: &Place, mut page: Page) -> io::Result<String> {
    for entry in folder.list()?.entries {
        let suffix = if entry.type_ == Kind::Directory { "/" } else { "" };
        let name = Place::new(&entry.name);
        if page.push(format_args!("{name}{suffix}")).is_break() {
            break;
        }
    }
    Ok(page.finish("empty folder"))
}

pub fn find(folder: &Place, filter: &Filter, mut page: Page) -> io::Result<String> {
    walk::walk(folder, filter, &mut page, &mut |file, page| page.push(file))?;
    Ok(page.finish("no files match"))
}
