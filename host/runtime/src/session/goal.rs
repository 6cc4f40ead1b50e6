//! A goal and its attached files. The `read-document` command reads them in the sandbox, unless
//! they are plain text.

use std::{fs::File, io::Read, path::Path, sync::Arc};

use paddock_grants::{Access, CallGrant, Grant, Workspace};
use paddock_protocol::{Content, Part, base64_text};
use paddock_sandbox::{Call, Plugin};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Error, Paddock, Result, visible};

/// The most that a file may have, and that all of a goal's may come to once they are read.
const MOST_BYTES: usize = 64_000_000;

/// A text file, a document or a picture, for [`RunOptions`](crate::RunOptions).
/// In JSON, `data` is base64.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attachment {
    /// What the model is told that it is called. Its ending helps to tell the format.
    pub name: String,
    #[serde(with = "base64_text")]
    pub data: Vec<u8>,
}

/// A goal, with what its attachments hold.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Goal {
    pub(crate) text: String,
    pub(crate) attached: Option<Content>,
}

/// What `read-document --json` prints.
#[derive(Deserialize)]
struct Document {
    text: String,
    pictures: Vec<DocumentPicture>,
    notes: Vec<String>,
    /// The `--part` that gives what follows.
    rest: Option<String>,
}

#[derive(Deserialize)]
struct DocumentPicture {
    media_type: String,
    #[serde(with = "base64_text")]
    data: Vec<u8>,
}

impl Attachment {
    /// Loads a file, or all that comes from a pipe.
    pub fn from_file(path: &Path) -> Result<Self> {
        let (name, mut data) = (path.to_string_lossy().into_owned(), Vec::new());
        let read = File::open(path)
            .and_then(|file| file.take(MOST_BYTES as u64 + 1).read_to_end(&mut data));
        match read {
            Ok(..=MOST_BYTES) => Ok(Self { name, data }),
            Ok(_) => Err(cannot_attach(&name, too_large("it is"))),
            Err(error) => Err(cannot_attach(&name, error)),
        }
    }

    /// Its text, if the reader would surely give it unchanged, and so need not be compiled. Of the
    /// reader's formats, only a PDF and a notebook can be UTF-8 with no low control byte.
    /// Even with the reader compiled, this saves 22% of a run of one request.
    fn plain_text(&self) -> Option<&str> {
        let text = str::from_utf8(&self.data).ok()?;
        let needs_reader = text.starts_with('\u{FEFF}')
            || text.bytes().any(|byte| byte < b'\t')
            || text.contains("%PDF-")
            || self.name.to_ascii_lowercase().ends_with(".ipynb");
        (!needs_reader).then_some(text)
    }
}

impl From<&str> for Goal {
    fn from(text: &str) -> Self {
        Self { text: text.to_owned(), attached: None }
    }
}

impl Paddock {
    /// Loads a file that a message mentions, if one of the root's tools may read it. A mention may
    /// be part of pasted text, so it opens nothing that is hidden. `None` if `path` is no file.
    pub fn attach_mentioned(&self, path: &Path) -> Option<Result<Attachment>> {
        let project = self.project();
        let real =
            self.config().workspace().join(path).canonicalize().ok().filter(|it| it.is_file())?;
        let (root, name) = (project.toolbox(None).ok()?, project.display(&real));
        let may_read = root.tools().any(|info| {
            let Ok(tool) = project.tool(&info.spec.name) else { return false };
            project.call_grant(&tool, &root.grant_for(info)).allows_path(&real, Access::Read)
        });
        Some(match may_read {
            true => Attachment::from_file(&real).map(|file| Attachment { name, ..file }),
            false => Err(cannot_attach(&name, "the agent may not read it")),
        })
    }

    /// Whether reading `attachments` must first compile the document reader, which takes a while.
    pub fn must_compile_to_read(&self, attachments: &[Attachment]) -> bool {
        attachments.iter().any(|file| file.plain_text().is_none())
            && self.project().sandbox().document_reader().is_ok_and(|it| it.needs_compiling())
    }

    /// Reads the `attachments` of a goal, and fails if one cannot be read.
    pub async fn read_goal(&self, text: &str, attachments: Vec<Attachment>) -> Result<Goal> {
        if attachments.is_empty() {
            return Ok(text.into());
        }
        let reader = self.project().sandbox().document_reader().map_err(Error::usage)?;
        let mut content = Content::default();
        for file in attachments {
            let name = file.name.clone();
            content.parts.push(Part::Text(format!("<file name={}>", json!(name))));
            let read = match file.plain_text() {
                Some(text) => {
                    content.parts.push(text_part(text));
                    check_size(&content)
                }
                None => read_all(&reader, &name, file.data, &mut content).await,
            };
            read.map_err(|it| cannot_attach(&name, it))?;
            content.parts.push(Part::Text("</file>".to_owned()));
        }
        Ok(Goal { text: text.to_owned(), attached: Some(content) })
    }
}

/// Adds all of a file to `content`.
async fn read_all(
    reader: &Plugin,
    name: &str,
    data: Vec<u8>,
    content: &mut Content,
) -> Result<(), String> {
    let no_rights =
        CallGrant::new(name.into(), Grant::default(), Arc::new(Workspace::new("/".into())));
    let (stdin, mut part) = (Some(data.into()), None);
    loop {
        // With a size, the command leaves further pictures for the next piece. Without, it drops them.
        let size = format!("--max-bytes={MOST_BYTES}");
        let options = ["--json".to_owned(), format!("--name={name}"), size];
        let arguments = json!({"args": Vec::from_iter(options.into_iter().chain(part))});
        let mut call = Call::new("read_document", arguments.to_string(), no_rights.clone());
        call.stdin.clone_from(&stdin);
        let printed =
            reader.call(call).await.result.map_err(|error| cause_in(&error.to_string()))?;
        let Document { text, pictures, notes, rest } =
            serde_json::from_str(&printed.to_text()).map_err(|error| error.to_string())?;

        content.parts.push(text_part(&text));
        let pictures = pictures.into_iter();
        content
            .parts
            .extend(pictures.map(|it| Part::Bytes { media_type: it.media_type, data: it.data }));
        content.parts.extend(notes.iter().map(|note| Part::Text(format!("[{note}]"))));
        check_size(content)?;
        let Some(rest) = rest else { return Ok(()) };
        part = Some(format!("--part={rest}"));
    }
}

fn text_part(text: &str) -> Part {
    Part::Text(text.strip_suffix('\n').unwrap_or(text).to_owned())
}

fn check_size(content: &Content) -> Result<(), String> {
    match content.size() {
        ..=MOST_BYTES => Ok(()),
        _ => Err(too_large("once read, the attached files are")),
    }
}

/// The command's own words, without its name and exit status.
fn cause_in(error: &str) -> String {
    error.split_once("read-document: ").map_or(error, |(_, cause)| cause).to_owned()
}

fn too_large(subject: &str) -> String {
    format!("{subject} over {} MB", MOST_BYTES / 1_000_000)
}

fn cannot_attach(name: &str, cause: impl std::fmt::Display) -> Error {
    Error::Usage(format!("cannot attach {}: {cause}", visible(name)))
}
