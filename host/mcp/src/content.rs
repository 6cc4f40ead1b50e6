//! Turns a server's result into Paddock's.

use base64::{Engine, prelude::BASE64_STANDARD};
use paddock_protocol::{Content, Part};
use paddock_sandbox::CallError;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;

pub(crate) fn convert(result: CallToolResult) -> Result<Content, CallError> {
    let mut content = Content::default();
    for block in result.content {
        match part(block) {
            Ok(part) => content.parts.push(part),
            Err(note) => content.notes.push(note),
        }
    }
    // A server repeats its structured result as text, and a model need not read it twice.
    match (result.structured_content, &mut content.parts[..]) {
        (Some(json), []) => content.parts.push(Part::Json(json.to_string())),
        (Some(json), [Part::Text(text)])
            if serde_json::from_str::<Value>(text).is_ok_and(|own| own == json) =>
        {
            content.parts = vec![Part::Json(std::mem::take(text))];
        }
        _ => {}
    }
    match result.is_error {
        Some(true) => Err(CallError::Tool(content.to_text())),
        _ => Ok(content),
    }
}

/// An error is a note in place of the part.
fn part(block: ContentBlock) -> Result<Part, String> {
    let bytes = |media_type: String, base64: String| match BASE64_STANDARD.decode(base64) {
        Ok(data) => Ok(Part::Bytes { media_type, data }),
        Err(_) => Err("a part is left out, since it is not valid base64".to_owned()),
    };
    let unknown = || Err("a part of an unknown kind is left out".to_owned());
    match block {
        ContentBlock::Text(text) => Ok(Part::Text(text.text)),
        ContentBlock::Image(image) => bytes(image.mime_type, image.data),
        ContentBlock::Audio(audio) => bytes(audio.mime_type, audio.data),
        ContentBlock::ResourceLink(link) => Ok(Part::Text(format!("{}: {}", link.name, link.uri))),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => Ok(Part::Text(text)),
            ResourceContents::BlobResourceContents { mime_type, blob, .. } => {
                bytes(mime_type.unwrap_or_else(|| "application/octet-stream".into()), blob)
            }
            _ => unknown(),
        },
        _ => unknown(),
    }
}
