//! From a response to the text that a model reads.

use dom_query::Document;
use encoding_rs::{Encoding, UTF_8};
use mime::Mime;
use url::Url;

use crate::{http::Response, markdown};

/// How much of a body is searched for signs of its type and charset.
const HEAD: usize = 4096;
/// How much of an error page is shown.
const EXCERPT: usize = 500;

pub struct Text {
    pub text: String,
    pub is_html: bool,
    /// Whether the body was too long to read to its end.
    pub is_cut: bool,
}

pub fn read(response: &Response, url: &Url) -> Result<Text, String> {
    let declared = response.header("content-type").and_then(|value| value.parse::<Mime>().ok());
    let essence = declared.as_ref().map_or("application/octet-stream", Mime::essence_str);
    let binary = || format!("{url} is {essence}, which cannot be read as text");
    if is_binary(essence) {
        return Err(binary());
    }
    let body = response.read()?;
    let head = String::from_utf8_lossy(&body.bytes[..body.bytes.len().min(HEAD)]).to_lowercase();
    let is_html = match &declared {
        Some(_) => matches!(essence, "text/html" | "application/xhtml+xml"),
        None => ["<!doctype html", "<html"].iter().any(|tag| head.trim_start().starts_with(tag)),
    };
    let encoding = declared.as_ref().and_then(charset);
    let encoding = encoding.or_else(|| is_html.then(|| meta_charset(&head))?).unwrap_or(UTF_8);
    // A byte order mark overrules `encoding`.
    let (text, ..) = encoding.decode(&body.bytes);
    if !is_html && text.chars().take(HEAD).any(|c| c == '\0') {
        return Err(binary());
    }
    let text = if is_html { markdown::from_html(&text, url) } else { text.into_owned() };
    Ok(Text { text, is_html, is_cut: body.is_cut })
}

/// The error for a response that is no success, with the start of what the server said.
pub fn failure(response: &Response, url: &Url) -> String {
    let mut message = format!("HTTP {} from {url}", response.status());
    for name in ["location", "retry-after"] {
        message.extend(response.header(name).map(|value| format!("\n{name}: {value}")));
    }
    match read(response, url) {
        Ok(said) if !said.text.trim().is_empty() => message + "\n" + &shorten(&said.text, EXCERPT),
        _ => message,
    }
}

/// `text` on one line of at most `length` characters, and `…` if there were more.
pub fn shorten(text: &str, length: usize) -> String {
    let line = text.split_whitespace().take(length).collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(length) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// Types that are refused unread. Any other is judged by its content, since servers send source
/// code and data under all sorts of names.
fn is_binary(essence: &str) -> bool {
    const KINDS: [&str; 9] = [
        "audio/",
        "font/",
        "image/",
        "video/mp4",
        "video/webm",
        "application/gzip",
        "application/pdf",
        "application/wasm",
        "application/zip",
    ];
    KINDS.iter().any(|kind| essence.starts_with(kind)) && !essence.ends_with("+xml")
}

fn charset(content_type: &Mime) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(content_type.get_param(mime::CHARSET)?.as_str().as_bytes())
}

fn meta_charset(head: &str) -> Option<&'static Encoding> {
    let document = Document::from(head);
    let tags = document.select("meta[charset], meta[http-equiv=content-type]");
    let declared = tags.iter().find_map(|tag| match tag.attr("charset") {
        Some(label) => Encoding::for_label_no_replacement(label.as_bytes()),
        None => charset(&tag.attr("content")?.parse().ok()?),
    });
    // A tag that could be read as ASCII is not in UTF-16, whatever it says.
    declared.map(Encoding::output_encoding)
}
