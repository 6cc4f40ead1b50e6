//! `fetch_url`.

use url::Url;

use crate::{
    http::{self, MAX_BODY_MIB, Response},
    text::{self, Text},
};

const MAX_REDIRECTS: usize = 10;
const ACCEPT: &str = "text/markdown, text/html, application/json, text/*;q=0.9, */*;q=0.5";

pub fn fetch(address: &str, start: usize, max_chars: usize) -> Result<String, String> {
    let asked = Url::parse(address).or_else(|error| match error {
        url::ParseError::RelativeUrlWithoutBase => Url::parse(&format!("https://{address}")),
        _ => Err(error),
    });
    let asked = asked.map_err(|cause| format!("{address:?} is not a URL: {cause}"))?;
    let (url, response) = follow(asked.clone())?;
    if !(200..300).contains(&response.status()) {
        return Err(text::failure(&response, &url));
    }
    let content = text::read(&response, &url)?;
    if content.text.is_empty() {
        return Ok(format!("[HTTP {} from {url}, with no text.]", response.status()));
    }
    let part = part(&content, start, max_chars)?;
    Ok(if content.is_html && url != asked {
        format!("[Redirected to {url}]\n\n{part}")
    } else {
        part
    })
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

/// The characters asked for, and a note on what is left.
fn part(content: &Text, start: usize, max_chars: usize) -> Result<String, String> {
    let total = content.text.chars().count();
    if start >= total {
        return Err(format!("start is past the end: the text has {total} characters"));
    }
    let mut part: String = content.text.chars().skip(start).take(max_chars).collect();
    let end = start.saturating_add(max_chars);
    if end < total {
        part += &format!("\n\n[Cut at character {end} of {total}. To go on, pass start={end}.]");
    } else if content.is_cut {
        part += &format!("\n\n[Cut: only the first {MAX_BODY_MIB} MiB of a response are read.]");
    }
    Ok(part)
}
