//! The characters of windows-1252, in the places where Western text has them.

use encoding_rs::WINDOWS_1252;

/// Usual where they touch no letter, as in `£5`, `© 2024` and `3½`.
const SIGNS: &str = "€£¥¢¤©®™°±×÷¼½¾§¶·•«»‹›¡¿µ¹²³ºª–—…‘’‚“”„†\u{A0}";
/// Whole words. In others `³` is more likely the Polish `ł`, and `è` the Czech `č`.
const WORDS: &str = "°C °F µg µl µm µs m² m³ cm² cm³ km² n° nº US£ £m à è";
/// Common in French, Spanish or Portuguese, and rare as what they are in other Latin encodings.
const SYLLABLES: &str = "ão ções ña ño ênc ême tête être ème ère ève aï aî âch ât";

/// `bytes` without the characters beyond ASCII that stand in such a place.
pub fn without_usual(bytes: &[u8]) -> Vec<u8> {
    let text = WINDOWS_1252.decode_without_bom_handling(bytes).0;
    let has_quotes = text.contains('«') && text.contains('»');
    let is_usual = |at: usize, sign: char| {
        let (before, after) = (&text[..at], &text[at + sign.len_utf8()..]);
        // Any byte above 127 may be part of a letter in another encoding.
        let is_letter =
            |c: char| c.is_ascii_alphabetic() || !(c.is_ascii() || c == sign || c == '\u{A0}');
        let (head, tail) =
            (before.trim_end_matches(is_letter), after.trim_start_matches(is_letter));
        let word = &text[head.len()..text.len() - tail.len()];
        let (is_first, is_last) = (head.len() == before.len(), tail.len() == after.len());
        let opens_name = is_first && after.starts_with(|c: char| c.is_ascii_uppercase());
        match sign {
            // A Polish initial.
            '£' if after.starts_with('.') => false,
            '«' if has_quotes && is_first => true,
            '»' if has_quotes && is_last => true,
            '©' | '¡' | '¿' if opens_name && word.contains(|c: char| c.is_ascii_lowercase()) => {
                true
            }
            '\u{A0}' if word.chars().all(|c| c.is_ascii() || SIGNS.contains(c)) => true,
            _ if WORDS.split(' ').any(|usual| usual == word) => true,
            _ if SIGNS.contains(sign) => is_first && is_last,
            _ => SYLLABLES
                .split(' ')
                .filter_map(|syllable| syllable.split_once(sign))
                .any(|(start, end)| before.ends_with(start) && after.starts_with(end)),
        }
    };
    // Each byte is one character.
    let characters = text.char_indices().zip(bytes);
    let kept = characters.filter(|((at, sign), _)| sign.is_ascii() || !is_usual(*at, *sign));
    kept.map(|(_, byte)| *byte).collect()
}
