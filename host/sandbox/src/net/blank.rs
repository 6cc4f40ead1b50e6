//! Overwriting secrets with `*`, byte for byte, so that lengths and offsets stay true.

use std::{mem, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use bytes::Bytes;
use http::{HeaderMap, HeaderValue};
use memchr::memmem::Finder;

/// Anything shorter turns up in ordinary text, which blanking would ruin.
pub(super) const MIN_LENGTH: usize = 4;
/// The same for a piece of base64.
const MIN_BASE64_LENGTH: usize = 8;

/// Finds some texts in their usual encodings, in any letter case.
#[derive(Clone, Default)]
pub(super) struct Blanker(Arc<[Finder<'static>]>);

impl Blanker {
    pub fn new(texts: &[String]) -> Self {
        let texts = texts.iter().filter(|text| text.len() >= MIN_LENGTH);
        let mut patterns: Vec<_> =
            texts.flat_map(|text| spellings(text)).map(|text| text.to_ascii_lowercase()).collect();
        patterns.sort();
        patterns.dedup();
        Self(patterns.iter().map(|pattern| Finder::new(pattern).into_owned()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn text(&self, text: String) -> String {
        if self.is_empty() {
            return text;
        }
        String::from_utf8_lossy(&self.bytes(text.as_bytes())).into_owned()
    }

    pub fn headers(&self, headers: &HeaderMap) -> HeaderMap {
        let is_clean = |name: &[u8]| self.bytes(name) == name;
        let kept = headers.iter().filter(|(name, _)| is_clean(name.as_ref()));
        kept.filter_map(|(name, value)| {
            Some((name.clone(), HeaderValue::from_bytes(&self.bytes(value.as_bytes())).ok()?))
        })
        .collect()
    }

    pub fn bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let mut blanked = bytes.to_vec();
        self.overwrite(&bytes.to_ascii_lowercase(), &mut blanked);
        blanked
    }

    /// Overwrites `target` wherever its lower-case twin holds a pattern. Matches may overlap.
    fn overwrite(&self, lower_case: &[u8], target: &mut [u8]) {
        for finder in self.0.iter() {
            let mut from = 0;
            while let Some(start) = finder.find(&lower_case[from..]).map(|found| from + found) {
                target[start..start + finder.needle().len()].fill(b'*');
                from = start + 1;
            }
        }
    }
}

/// A [`Blanker`] for a body in which a secret may lie across chunks.
pub(super) struct StreamBlanker {
    blanker: Blanker,
    longest: usize,
    /// What is held back: as it came but in lower case, and as it will be passed on.
    lower_case: Vec<u8>,
    blanked: Vec<u8>,
}

impl StreamBlanker {
    pub fn new(blanker: Blanker) -> Self {
        let longest = blanker.0.iter().map(|finder| finder.needle().len()).max().unwrap_or(0);
        Self { blanker, longest, lower_case: Vec::new(), blanked: Vec::new() }
    }

    /// Takes a chunk and returns what can be passed on so far.
    ///
    /// How much is held back must not depend on whether it starts like a secret, or a guest could
    /// have guesses echoed and learn one letter at a time. No secret holds a line break, so whole
    /// lines pass at once, which keeps event streams flowing.
    pub fn push(&mut self, chunk: &[u8]) -> Bytes {
        self.lower_case.extend(chunk.iter().map(u8::to_ascii_lowercase));
        self.blanked.extend_from_slice(chunk);
        self.blanker.overwrite(&self.lower_case, &mut self.blanked);
        let lines = memchr::memrchr(b'\n', &self.lower_case).map_or(0, |last| last + 1);
        let safe = lines.max(self.blanked.len().saturating_sub(self.longest));
        self.lower_case.drain(..safe);
        let held = self.blanked.split_off(safe);
        mem::replace(&mut self.blanked, held).into()
    }

    pub fn finish(&mut self) -> Bytes {
        mem::take(&mut self.blanked).into()
    }
}

/// `text` as servers commonly repeat it.
fn spellings(text: &str) -> Vec<String> {
    let escaped = |special: &str, escape: fn(u32) -> String, text: &str| -> String {
        let spell = |c: char| if special.contains(c) { escape(c.into()) } else { c.into() };
        text.chars().map(spell).collect()
    };
    let unicode = |code| format!("\\u{code:04x}");
    let json = text.replace('\\', "\\\\").replace('"', "\\\"").replace('\t', "\\t");
    let form: String = url::form_urlencoded::byte_serialize(text.as_bytes()).collect();
    let percent = form.replace('+', "%20").replace("%7E", "~");
    let html = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let mut all = vec![
        text.to_owned(),
        hex::encode(text),
        html.replace('"', "&quot;"),
        escaped("\"'+", |code| format!("&#{code};"), &html),
        escaped("'/", |code| format!("&#x{code:x};"), &html),
        escaped("'=", |code| format!("&#x{code:x};"), &html),
        percent.replace("%2F", "/"),
        percent,
        form,
        json.replace('/', "\\/"),
        // As the JSON writers of Go, .NET and Gson have it.
        escaped("<>&", unicode, &json),
        escaped("<>&'+", unicode, &json),
        escaped("<>&'=", unicode, &json),
        json,
    ];
    for piece in (0..3).map(|offset| base64_at(offset, text)) {
        if piece.len() >= MIN_BASE64_LENGTH {
            all.extend([piece.replace('+', "-").replace('/', "_"), piece]);
        }
    }
    all
}

/// The base64 letters that depend on `text` alone, when it comes after `offset` other bytes.
fn base64_at(offset: usize, text: &str) -> String {
    let encoded = BASE64_STANDARD_NO_PAD.encode(" ".repeat(offset) + text);
    encoded[(offset * 8).div_ceil(6)..(offset + text.len()) * 8 / 6].to_owned()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(3),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_stream_is_blanked_like_the_whole_however_it_is_cut(
            secrets in prop::collection::vec("[ab]{4,6}", 1..3),
            chunks in prop::collection::vec("[aaabbbA\n]{0,9}", 0..12),
        ) {
            let blanker = Blanker::new(&secrets);
            let mut stream = StreamBlanker::new(blanker.clone());
            let mut passed: Vec<_> = chunks.iter().flat_map(|c| stream.push(c.as_bytes())).collect();
            passed.extend(stream.finish());
            let whole = blanker.text(chunks.concat());
            prop_assert_eq!(whole.as_bytes(), passed);
            prop_assert!(secrets.iter().all(|secret| !whole.contains(secret)));
        }
    }

    #[test]
    fn what_is_held_back_does_not_tell_a_good_guess_from_a_bad_one() {
        let passed = |guess: &str| {
            let mut stream = StreamBlanker::new(Blanker::new(&["opensesame".into()]));
            stream.push(format!("{}{guess}", ".".repeat(100)).as_bytes()).len()
        };
        assert_eq!(passed("opens"), passed("openx"));
    }

    #[test]
    fn whole_lines_are_not_held_back() {
        let mut stream = StreamBlanker::new(Blanker::new(&["opensesame".into()]));
        assert_eq!(stream.push(b"data: 1\n\nda"), "data: 1\n\n");
    }
}
