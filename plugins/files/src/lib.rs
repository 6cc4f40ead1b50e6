//! The `files` plugin. It checks no rights of its own: the sandbox decides what it reaches.

mod block;
mod change;
mod content;
mod document;
mod edit;
mod encoding;
mod excerpt;
mod file_type;
mod filter;
mod folder;
mod fs;
mod key_value;
mod list;
mod lookalike;
mod near_name;
mod near_text;
mod omissions;
mod page;
mod prefilter;
mod read;
mod search;
mod text;
mod walk;
mod write;

use filter::Filter;
use fs::FilePath;
use page::Page;

wit_bindgen::generate!({
    path: ["../../wit/host", "../../wit/files"],
    world: "paddock:files/files",
    generate_all,
});

#[unsafe(link_section = "paddock:wit")]
static _WIT: [u8; include_bytes!("../../../wit/files/files.wit").len()] =
    *include_bytes!("../../../wit/files/files.wit");

#[unsafe(link_section = "paddock:manifest")]
static _MANIFEST: [u8; include_bytes!("../plugin.toml").len()] = *include_bytes!("../plugin.toml");

/// The error is for the model to read.
type Reply<T = String> = Result<T, String>;

struct Files;

export!(Files);

impl Guest for Files {
    fn read_file(
        path: String,
        start_line: Option<u32>,
        end_line: Option<u32>,
        line_numbers: Option<bool>,
        part: Option<String>,
        column: Option<u32>,
        max_bytes: Option<u32>,
    ) -> Reply<Content> {
        let is_numbered = line_numbers == Some(true);
        let range = excerpt::Range::new(start_line, end_line, column, max_bytes, is_numbered)?;
        let part = part.as_deref().filter(|part| !matches!(*part, "" | "0"));
        on("read", &path, |file| read::read(file, part, &range)).map(Content::from)
    }

    fn list_directory(path: String, offset: Option<u32>, max_bytes: Option<u32>) -> Reply<Content> {
        on("list", &path, |folder| list::list(folder, Page::new(offset, max_bytes)))
            .map(Content::from)
    }

    fn find_files(
        pattern: String,
        path: Option<String>,
        offset: Option<u32>,
        cursor: Option<String>,
        max_bytes: Option<u32>,
    ) -> Reply<Content> {
        let (filter, page) = (Filter::new(&pattern)?, Page::new(offset, max_bytes));
        let find = |top: &FilePath| list::find(top, &filter, page.resuming(cursor.as_deref(), top));
        on("look in", path.as_deref().unwrap_or("."), find).map(Content::from)
    }

    fn search_files(
        pattern: String,
        path: String,
        glob: Option<String>,
        ignore_case: Option<bool>,
        literal: Option<bool>,
        context: Option<u8>,
        offset: Option<u32>,
        cursor: Option<String>,
        max_bytes: Option<u32>,
    ) -> Reply<Content> {
        let pattern =
            search::Pattern::new(&pattern, ignore_case == Some(true), literal == Some(true))?;
        let filter = Filter::new(glob.as_deref().unwrap_or(""))?;
        let (search, page) =
            (search::Search::new(pattern, context.unwrap_or(0)), Page::new(offset, max_bytes));
        let run = |top: &FilePath| search.run(top, &filter, page.resuming(cursor.as_deref(), top));
        on("search", &path, run).map(Content::from)
    }

    fn write_file(path: String, content: String, append: Option<bool>) -> Reply {
        on("write", &path, |file| write::write(file, &content, append == Some(true)))
    }

    fn edit_file(
        path: String,
        old_text: String,
        new_text: String,
        replace_all: Option<bool>,
    ) -> Reply {
        on("edit", &path, |file| edit::edit(file, &old_text, &new_text, replace_all == Some(true)))
    }

    fn move_file(source: String, destination: String, overwrite: Option<bool>) -> Reply {
        change::rename(&FilePath::new(&source), &destination, overwrite == Some(true))
            .map_err(|error| format!("cannot move {source} to {destination}: {error}"))
    }

    fn delete_file(path: String) -> Reply {
        on("delete", &path, change::delete)
    }
}

/// Runs a tool on a path, and names both in its error.
fn on<T>(verb: &str, path: &str, tool: impl FnOnce(&FilePath) -> std::io::Result<T>) -> Reply<T> {
    let file = FilePath::new(path);
    tool(&file)
        .map_err(|error| format!("cannot {verb} {path}: {}", near_name::explain(&file, error)))
}
