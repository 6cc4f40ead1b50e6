//! Rules out a text that lacks the letters which every match needs.
//!
//! In WebAssembly the regex library has vector instructions only for one word in one case. This
//! spares 10% of a search of a source tree for a word, and half of one for two words in any case.

use regex_syntax::hir::{Class, Hir, HirKind};
use wide::u8x16;

use crate::block::{BLOCK, vectors};

/// Set in every byte that is compared, which makes the two cases of an ASCII letter the same.
const CASE_BIT: u8 = 0x20;
/// Shorter words are in nearly every text.
const SHORTEST_WORD: usize = 3;
/// Each word costs a pass over the text.
const MOST_WORDS: usize = 8;

pub struct Prefilter {
    /// Every match holds one of these, apart from case...
    words: Vec<Vec<u8>>,
    /// ...or one of these, such as the Kelvin sign, which matches `k` in any case.
    twins: Vec<char>,
}

impl Prefilter {
    /// `None` if the pattern needs no word.
    pub fn new(pattern: &Hir) -> Option<Self> {
        let mut twins = Vec::new();
        let words = needed_words(pattern, &mut twins)?;
        twins.sort_unstable();
        twins.dedup();
        Some(Self { words, twins })
    }

    pub fn may_match(&self, text: &[u8], is_ascii: bool) -> bool {
        let holds_twin = |twin: &char| holds(text, &folded(twin.to_string().as_bytes()));
        self.words.iter().any(|word| holds(text, word))
            || !is_ascii && self.twins.iter().any(holds_twin)
    }
}

fn needed_words(pattern: &Hir, twins: &mut Vec<char>) -> Option<Vec<Vec<u8>>> {
    let parts = match pattern.kind() {
        HirKind::Capture(group) => return needed_words(&group.sub, twins),
        HirKind::Repetition(repeated) if repeated.min > 0 => {
            return needed_words(&repeated.sub, twins);
        }
        HirKind::Alternation(choices) => {
            let all: Option<Vec<_>> = choices.iter().map(|it| needed_words(it, twins)).collect();
            return Some(all?.concat()).filter(|words| words.len() <= MOST_WORDS);
        }
        HirKind::Concat(parts) => parts.as_slice(),
        HirKind::Literal(_) => std::slice::from_ref(pattern),
        _ => return None,
    };
    // All parts must match, so any of them will do. The longest word is likely the rarest.
    let (mut options, mut word) = (Vec::new(), Vec::new());
    for part in parts {
        if let Some(letters) = letters(part, twins) {
            word.extend(letters);
        } else {
            options.push(vec![std::mem::take(&mut word)]);
            options.extend(needed_words(part, twins));
        }
    }
    options.push(vec![word]);
    let shortest = |words: &Vec<Vec<u8>>| words.iter().map(Vec::len).min().unwrap_or(0);
    options.into_iter().max_by_key(shortest).filter(|words| shortest(words) >= SHORTEST_WORD)
}

/// What `part` matches, if that is one text apart from case and `twins`.
fn letters(part: &Hir, twins: &mut Vec<char>) -> Option<Vec<u8>> {
    match part.kind() {
        HirKind::Literal(literal) => Some(folded(&literal.0)),
        HirKind::Class(Class::Unicode(class)) => {
            let members = class.iter().flat_map(|range| range.start()..=range.end());
            match *Vec::from_iter(members.take(4)) {
                [upper @ 'A'..='Z', lower, ref rest @ ..]
                    if lower == upper.to_ascii_lowercase()
                        && matches!(rest, [] | ['ſ' | '\u{212A}']) =>
                {
                    twins.extend(rest);
                    Some(vec![lower as u8])
                }
                _ => None,
            }
        }
        _ => None,
    }
}

fn folded(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().map(|byte| byte | CASE_BIT).collect()
}

/// Looks for three bytes of `word` in a block at a time, and for all of it only where they are.
fn holds(text: &[u8], word: &[u8]) -> bool {
    let is_in = |text: &[u8]| {
        let is_word = |window: &[u8]| window.iter().zip(word).all(|(a, b)| a | CASE_BIT == *b);
        text.windows(word.len()).any(is_word)
    };
    let (middle, last) = (word.len() / 2, word.len() - 1);
    let [a, b, c] = [0, middle, last].map(|at| u8x16::splat(word[at]));
    let blocks = |at: usize| text.get(at..).unwrap_or_default().as_chunks::<BLOCK>().0;
    let case_bit = u8x16::splat(CASE_BIT);
    for (index, ((x, y), z)) in blocks(0).iter().zip(blocks(middle)).zip(blocks(last)).enumerate() {
        let mut least = u8x16::splat(u8::MAX);
        for ((x, y), z) in vectors(x).zip(vectors(y)).zip(vectors(z)) {
            least = least.min((x ^ a) | (y ^ b) | (z ^ c) | case_bit);
        }
        if least.simd_eq(case_bit).any() && is_in(&text[index * BLOCK..][..BLOCK + last]) {
            return true;
        }
    }
    is_in(&text[blocks(last).len() * BLOCK..])
}
