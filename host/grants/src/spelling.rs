//! The ways in which a server may read a URL as asking for another path or method than it seems to.

use std::collections::BTreeSet;

use percent_encoding::percent_decode;
use url::Url;

/// A chain of proxies may decode a path once at each step.
const MAX_DECODINGS: usize = 4;

/// What lenient decoders turn into a dot or a separator: IIS's `%u` escapes, overlong UTF-8, and
/// characters that Unicode normalisation folds.
const LOOKALIKES: [(&[u8], &[u8]); 14] = [
    (b"%u002e", b"."),
    (b"%u002f", b"/"),
    (b"%u005c", b"/"),
    (b"\xc0\xae", b"."),
    (b"\xc0\xaf", b"/"),
    (b"\xc1\x9c", b"/"),
    (b"\xe0\x80\xae", b"."),
    (b"\xe0\x80\xaf", b"/"),
    ("\u{2024}".as_bytes(), b"."),
    ("\u{2025}".as_bytes(), b".."),
    ("\u{fe52}".as_bytes(), b"."),
    ("\u{ff0e}".as_bytes(), b"."),
    ("\u{ff0f}".as_bytes(), b"/"),
    ("\u{ff3c}".as_bytes(), b"/"),
];

/// Whether some server would read a segment of `path` as `..`, and so leave a granted prefix.
pub(crate) fn climbs(path: &str) -> bool {
    let mut bytes = path.as_bytes().to_vec();
    for _ in 0..=MAX_DECODINGS {
        let decoded = replace_lookalikes(&Vec::from_iter(percent_decode(&bytes)));
        if decoded == bytes {
            // Servers drop `;params`, and may end a decoded path at `?`, `#` or NUL.
            let path = String::from_utf8_lossy(&bytes);
            return path.split(['/', '\\', ';', '?', '#', '\0']).any(is_parent);
        }
        bytes = decoded;
    }
    true
}

/// Servers trim blanks from a segment, and Windows drops further dots too.
fn is_parent(segment: &str) -> bool {
    let is_padding = |c: char| c.is_whitespace() || c.is_control() || c == '+';
    segment.chars().all(|c| c == '.' || is_padding(c)) && segment.matches('.').count() >= 2
}

fn replace_lookalikes(mut rest: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(rest.len());
    while let Some(&first) = rest.first() {
        let is_next =
            |form: &[u8]| rest.get(..form.len()).is_some_and(|it| it.eq_ignore_ascii_case(form));
        let may_be_one = first == b'%' || !first.is_ascii();
        let found = LOOKALIKES.iter().take_while(|_| may_be_one).find(|(form, _)| is_next(form));
        let (form, meaning) = found.copied().unwrap_or((&rest[..1], &rest[..1]));
        plain.extend(meaning);
        rest = &rest[form.len()..];
    }
    plain
}

/// The methods that the query of `url` asks a web framework to use in place of the real one.
pub(crate) fn method_overrides(url: &Url) -> BTreeSet<String> {
    // Some servers take `;` for `&`.
    let parts = url.query().into_iter().flat_map(|query| query.split(';'));
    let pairs = parts.flat_map(|part| url::form_urlencoded::parse(part.as_bytes()));
    let overrides = pairs.filter(|(name, _)| is_method_override(name));
    overrides.map(|(_, method)| method.trim().to_ascii_uppercase()).collect()
}

/// PHP drops a name's leading blanks, ends it at NUL, and reads `.` as `_`. `name[]` is a list.
fn is_method_override(name: &str) -> bool {
    let name = name.trim_start().to_ascii_lowercase();
    let word = name.trim_start_matches(['_', '.', '$', '[']);
    let has_mark = word.len() < name.len();
    let word = word.split(['[', ']', '\0']).next().unwrap_or_default();
    match word.replace(['-', '_', '.', ' '], "").as_str() {
        // A plain `method` is an ordinary parameter of many services.
        "method" | "httpmethod" => has_mark,
        other => matches!(other, "xhttpmethod" | "xhttpmethodoverride" | "xmethodoverride"),
    }
}
