//! The comments and filled-in form fields of a page, which are stored apart from its text.

use std::fmt::Write;

use hayro::kurbo::Rect;
use hayro_syntax::object::{self, Array, Dict, Name, Object};
use hayro_syntax::page::Page;

/// What PDFDocEncoding has from 0x80 to 0xA0. Elsewhere it agrees with Latin-1.
const PDF_DOC_CHARACTERS: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\u{FFFD}€";

pub fn text(page: &Page) -> String {
    let mut text = String::new();
    let Some(annotations) = page.raw().get::<Array>("Annots") else { return text };
    for annotation in annotations.filter_iter::<Dict>() {
        let line = match annotation.get::<Name>("Subtype").as_ref().map(Name::as_str) {
            Some("Widget") => field(&annotation),
            Some("Link" | "Popup") => None,
            // Its text is drawn on the page.
            Some("FreeText") if annotation.contains_key("AP") => None,
            Some("FileAttachment") => Some("[attached file]".to_owned()),
            _ => comment(&annotation),
        };
        if let Some(line) = line {
            let _ = writeln!(text, "{}", line.replace("\r\n", "\n").replace('\r', "\n"));
        }
    }
    text
}

/// The pieces of lines that a reviewer struck out.
pub fn struck_areas(page: &Page) -> Vec<Rect> {
    let mut areas = Vec::new();
    let Some(annotations) = page.raw().get::<Array>("Annots") else { return areas };
    for annotation in annotations.filter_iter::<Dict>() {
        if annotation.get::<Name>("Subtype").is_some_and(|kind| kind.as_str() == "StrikeOut") {
            let corners = annotation.get::<Array>("QuadPoints");
            let corners: Vec<f64> = corners.iter().flat_map(|it| it.filter_iter::<f64>()).collect();
            // Programs differ in the order of the corners.
            areas.extend(corners.as_chunks().0.iter().map(|&[a, b, c, d, e, f, g, h]| {
                Rect::from_points((a, b), (c, d)).union_pt((e, f)).union_pt((g, h))
            }));
        }
    }
    areas
}

fn comment(annotation: &Dict) -> Option<String> {
    let contents = string(annotation, "Contents").filter(|text| !text.trim().is_empty())?;
    let author = string(annotation, "T").map(|name| format!(" by {name}")).unwrap_or_default();
    Some(format!("[comment{author}] {contents}"))
}

fn field(widget: &Dict) -> Option<String> {
    let parent = widget.get::<Dict>("Parent").unwrap_or_default();
    let name = string(widget, "T").or_else(|| string(&parent, "T"))?;
    // Of a group of radio buttons, only the one that is on gives the value.
    if widget.get::<Name>("AS").is_some_and(|state| state.as_str() == "Off") {
        return None;
    }
    let value = match widget.get::<Object>("V").or_else(|| parent.get("V"))? {
        Object::String(text) => decode(&text),
        Object::Name(state) => state.as_str().to_owned(),
        Object::Array(choices) => {
            let choices = choices.filter_iter::<object::String>().map(|choice| decode(&choice));
            choices.collect::<Vec<_>>().join(", ")
        }
        _ => return None,
    };
    (!value.is_empty()).then(|| format!("[field {name}] {value}"))
}

pub fn string(dict: &Dict, key: &str) -> Option<String> {
    dict.get::<object::String>(key).map(|text| decode(&text))
}

/// A text string is Unicode with a byte order mark, or else in PDFDocEncoding.
fn decode(text: &object::String) -> String {
    let bytes = text.as_bytes();
    if encoding_rs::Encoding::for_bom(bytes).is_some() {
        return encoding_rs::UTF_8.decode(bytes).0.into_owned();
    }
    let special = |byte: u8| PDF_DOC_CHARACTERS.chars().nth(byte.checked_sub(0x80)?.into());
    bytes.iter().map(|&byte| special(byte).unwrap_or(byte.into())).collect()
}
