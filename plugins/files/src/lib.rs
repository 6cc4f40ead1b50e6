//! The `files` plugin. It checks no rights of its own: the sandbox decides what it reaches.

mod change;
mod content;
mod edit;
mod fs;
mod list;
mod page;
mod read;
mod search;
mod text;
mod walk;

use fs::FilePath;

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
        column: Option<u32>,
        max_bytes: Option<u32>,
    ) -> Reply<Content> {
        let range = read::Range::new(start_line, end_line, column, max_bytes)?;
        on("read", &path, |file| read::read(file, &range))
    }

    fn list_directory(path: String, offset: Option<u32>, max_bytes: Option<u32>) -> Reply<Content> {
        on("list", &path, |folder| list::list(folder, page::Page::new(offset, max_bytes)))
    }

    fn find_files(
        pattern: String,
        path: Option<String>,
        offset: Option<u32>,
        max_bytes: Option<u32>,
    ) -> Reply<Content> {
        let filter = walk::Filter::new(&pattern)?;
        on("look in", path.as_deref().unwrap_or("."), |folder| {
            list::find(folder, &filter, page::Page::new(offset, max_bytes))
        })
    }

    fn search_files(
        pattern: String,
        path: String,
        glob: Option<String>,
        ignore_case: Option<bool>,
        literal: Option<bool>,
        context: Option<u8>,
        offset: Option<u32>,
        max_bytes: Option<u32>,
    ) -> Reply<Content> {
        let matcher = search::matcher(&pattern, ignore_case == Some(true), literal == Some(true))?;
        let filter = walk::Filter::new(glob.as_deref().unwrap_or(""))?;
        let search = search::Search::new(matcher, context.unwrap_or(0));
        on("search", &path, |top| search.run(top, &filter, page::Page::new(offset, max_bytes)))
    }

    fn write_file(path: String, content: String) -> Reply {
        on("write", &path, |file| change::write(file, &content))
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
    tool(&FilePath::new(path)).map_err(|error| format!("cannot {verb} {path}: {error}"))
}
