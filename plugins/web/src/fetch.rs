//! `fetch_url`.

use serde_json::json;
use url::Url;

use crate::{
    Content,
    http::{self, MAX_BODY_MIB, Response},
    paddock::host::types::More,
    text::{self, Text},
};

const MAX_REDIRECTS: usize = 10;
const ACCEPT: &str = "text/markdown, text/html, application/json, text/*;q=0.9, */*;q=0.5";

pub fn fetch(address: &str, start: usize, max_chars: usize) -> Result<Content, String> {
    let asked = Url::parse(address).or_else(|error| match error {
        url::ParseError::RelativeUrlWithoutBase => Url::parse(&format!("https://{address}")),
        _ => Err(error),
    });
    let asked = asked.map_err(|cause| format!("{address:?} is not a URL: {cause}"))?;
    let (url, response) = follow(asked.clone())?;
    if !(200..300).contains(&response.status()) {
        return Err(text::failure(&response, &url));
    }
    let page = text::read(&response, &url)?;
    if page.text.is_empty() {
        return Ok(Content::empty(format!("HTTP {} from {url}, with no text", response.status())));
    }
    let mut content = piece(&page, start, max_chars)?;
    if page.is_html && url != asked {
        content.notes.push(format!("redirected to {url}"));
    }
    Ok(content)
}

/// Each hop is a request of its own, which the host checks like the first.
fn follow(mut url: Url) -> Result<(Url, Response), String> {
    for _ in 0..=MAX_REDIRECTS {
        let response = http::send(&url, ACCEPT, None)?;
        let (301..=303 | 307 | 308, Some(next)) = (response.status(), response.header("location"))
        else {
            return Ok((url, response));
        };
        url = url.join(&next).map_err(|cause| format!("{url} redirects to no URL: {cause}"))?;
    }
    Err(format!("gave up after {MAX_REDIRECTS} redirects, at {url}"))
}

/// The characters asked for, and how to get those after them.
fn piece(page: &Text, start: usize, max_chars: usize) -> Result<Content, String> {
    let total = page.text.chars().count();
    if start >= total {
        return Err(format!("start is past the end: the text has {total} characters"));
    }
    let end = start.saturating_add(max_chars);
    let more = if end < total {
        Some(More {
            reason: format!("at character {end} of {total}"),
            next: Some(json!({ "start": end }).to_string()),
            largest: Some(json!({ "max_chars": u32::MAX }).to_string()),
        })
    } else {
        page.is_cut.then(|| More {
            reason: format!("only the first {MAX_BODY_MIB} MiB of a response are read"),
            next: None,
            largest: None,
        })
    };
    Ok(Content { more, ..Content::text(page.text.chars().skip(start).take(max_chars).collect()) })
}
