//! A tool's result as MCP's content blocks.

use std::mem;

use base64::{Engine, engine::general_purpose::STANDARD};
use paddock_runtime::{Content, Part};
use rmcp::model::{ContentBlock, ProtocolVersion, ResourceContents};

/// Each part of bytes is a block of its own. The text, JSON and notes around them are joined as a
/// model reads them, so a result without bytes is one text block.
pub(super) fn blocks(content: Content, revision: Option<&ProtocolVersion>) -> Vec<ContentBlock> {
    if !content.parts.iter().any(|part| matches!(part, Part::Bytes { .. })) {
        return vec![ContentBlock::text(content.to_text())];
    }
    let has_audio = revision != Some(&ProtocolVersion::V_2024_11_05);
    let (mut blocks, mut texts) = (Vec::new(), Vec::new());
    for (index, part) in content.parts.into_iter().enumerate() {
        let Part::Bytes { media_type, data } = part else {
            texts.push(part);
            continue;
        };
        blocks.extend(text_block(Content { parts: mem::take(&mut texts), ..Content::default() }));
        let data = STANDARD.encode(data);
        blocks.push(match media_type.to_ascii_lowercase().split_once('/') {
            Some(("image", _)) => ContentBlock::image(data, media_type),
            Some(("audio", _)) if has_audio => ContentBlock::audio(data, media_type),
            _ => {
                let blob = ResourceContents::blob(data, format!("paddock:part/{index}"));
                ContentBlock::resource(blob.with_mime_type(media_type))
            }
        });
    }
    blocks.extend(text_block(Content { parts: texts, notes: content.notes, more: content.more }));
    blocks
}

fn text_block(content: Content) -> Option<ContentBlock> {
    Some(content.to_text()).filter(|text| !text.is_empty()).map(ContentBlock::text)
}
