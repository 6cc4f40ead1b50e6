//! Finds the encoding of text that declares none.

mod western;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

/// The detector rules UTF-8 out at the first stray byte, so it sees only this much of the text.
const SAMPLE_BYTES: usize = 4 << 10;
/// How much of a line's ASCII start is in the sample.
const CONTEXT_BYTES: usize = 64;

/// The encoding of `bytes`. A byte order mark is left to `Encoding::decode`, which obeys it.
pub fn guess(bytes: &[u8]) -> &'static Encoding {
    // The detector would say the same, more slowly.
    if Encoding::utf8_valid_up_to(bytes) == bytes.len() {
        return UTF_8;
    }
    let lines = bytes.split_inclusive(|byte| *byte == b'\n').filter(|line| !line.is_ascii());
    let trimmed = lines
        .flat_map(|line| &line[Encoding::ascii_valid_up_to(line).saturating_sub(CONTEXT_BYTES)..]);
    let sample: Vec<u8> = trimmed.copied().take(SAMPLE_BYTES).collect();
    match detect(&sample) {
        found if found != UTF_8 && is_western(&sample, found) => WINDOWS_1252,
        found => found,
    }
}

/// The detector weighs only letters, so it takes `£5` for `Ł5` and `crème` for `crčme`. It is asked
/// again without what is usual in Western text.
fn is_western(sample: &[u8], found: &'static Encoding) -> bool {
    let rest = western::without_usual(sample);
    let read_as = |encoding: &'static Encoding| encoding.decode_without_bom_handling(&rest).0;
    // Letters of two bytes may have lost one, and then the rest says nothing.
    rest.is_ascii() || found.is_single_byte() && read_as(detect(&rest)) == read_as(WINDOWS_1252)
}

fn detect(sample: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // Not marked as the end, since the sample or the text may stop inside a letter.
    detector.feed(sample, false);
    detector.guess(None, Utf8Detection::Allow)
}
