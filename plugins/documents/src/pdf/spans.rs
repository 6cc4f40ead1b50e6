//! Joins glyphs into words, and words into spans: a line of a paragraph, or a cell of a table.
//! Distances here are shares of the size of the font.

use std::borrow::Cow;

use unicode_bidi::{BidiClass, Level, ParagraphBidiInfo, bidi_class};
use unicode_normalization::UnicodeNormalization;

use super::glyphs::{Collector, Glyph};
use crate::office::markdown::{self, Mark};

/// More than kerning, and less than the thinnest space.
const WORD_GAP: f32 = 0.13;
/// More than the spaces of a loosely justified line.
const SPAN_GAP: f32 = 1.4;
/// More than a superscript rises, and less than the next line falls.
const LINE_SHIFT: f32 = 0.7;

/// Some text, and whether it is struck out.
type Piece<'a> = (Cow<'a, str>, bool);

pub struct Span {
    pub text: String,
    pub angle: i16,
    pub left: f32,
    pub right: f32,
    pub baseline: f32,
    pub size: f32,
}

pub fn of(page: &Collector) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut members: Vec<&Glyph> = Vec::new();
    for glyph in &page.glyphs {
        if members.last().is_some_and(|last| !follows(last, glyph, page.text(glyph))) {
            spans.extend(span(page, &mut members));
            members.clear();
        }
        // Leading spaces would hide where the text starts.
        if !members.is_empty() || page.text(glyph) != " " {
            members.push(glyph);
        }
    }
    spans.extend(span(page, &mut members));
    spans
}

fn follows(last: &Glyph, next: &Glyph, text: &str) -> bool {
    let size = last.size.max(next.size);
    let step_back = if is_right_to_left(text) { 2.0 } else { 1.0 };
    last.angle == next.angle
        && (next.baseline - last.baseline).abs() < LINE_SHIFT * size
        && next.left - last.right < SPAN_GAP * size
        && next.left > last.left - step_back * size
}

fn span(page: &Collector, members: &mut Vec<&Glyph>) -> Option<Span> {
    while members.pop_if(|glyph| page.text(glyph).trim().is_empty()).is_some() {}
    let has_right_to_left = members.iter().any(|glyph| is_right_to_left(page.text(glyph)));
    if has_right_to_left {
        members.sort_by(|a, b| a.left.total_cmp(&b.left));
    }
    let largest = members.iter().copied().reduce(|a, b| if b.size > a.size { b } else { a })?;
    let mut pieces = pieces(page, members);
    if has_right_to_left {
        pieces = in_reading_order(&pieces);
    }
    let mut text = String::new();
    for (piece, is_struck) in pieces {
        markdown::push_run(&mut text, &piece, Mark::struck(is_struck));
    }
    Some(Span {
        text,
        angle: largest.angle,
        left: members.iter().map(|glyph| glyph.left).fold(f32::MAX, f32::min),
        right: members.iter().map(|glyph| glyph.right).fold(f32::MIN, f32::max),
        baseline: largest.baseline,
        size: largest.size,
    })
}

/// The text of each glyph, with the spaces that the gaps between them stand for.
fn pieces<'a>(page: &'a Collector, members: &[&Glyph]) -> Vec<Piece<'a>> {
    let tracking = tracking(page, members);
    let mut pieces: Vec<Piece> = Vec::with_capacity(members.len() * 5 / 4);
    let mut previous: Option<&Glyph> = None;
    for &glyph in members {
        let text = page.text(glyph);
        if let (Some(last), Some((last_text, _))) = (previous, pieces.last_mut()) {
            let size = last.size.max(glyph.size);
            let gap = (glyph.left - last.right) / size;
            let narrower = (last.right - last.left).min(glyph.right - glyph.left);
            let overlap = last.right.min(glyph.right) - last.left.max(glyph.left);
            if overlap > narrower * 0.5 {
                // Bold is sometimes made by drawing a glyph twice.
                if text == last_text && overlap > narrower * 0.8 && narrower > 0.0 {
                    continue;
                }
                if let Some(letter) = accented(last_text, text) {
                    *last_text = letter.into();
                    continue;
                }
                if let Some(letter) = accented(text, last_text) {
                    *last_text = letter.into();
                    previous = Some(glyph);
                    continue;
                }
            }
            if gap > WORD_GAP + tracking && text != " " && last_text != " " {
                pieces.push((" ".into(), false));
            } else if let Some(mark) = script_mark((last, last_text), (glyph, text)) {
                pieces.push((mark.into(), glyph.is_struck));
            }
        }
        pieces.push((text.into(), glyph.is_struck));
        // A combining mark has no width, and the next gap is measured from its letter.
        if glyph.right > glyph.left || previous.is_none() {
            previous = Some(glyph);
        }
    }
    pieces
}

/// The gap that all letters of a widely set heading have between them.
fn tracking(page: &Collector, members: &[&Glyph]) -> f32 {
    let is_letter = |glyph| page.text(glyph).starts_with(char::is_alphabetic);
    let pairs = members.windows(2).filter(|pair| is_letter(pair[0]) && is_letter(pair[1]));
    let gaps = pairs.map(|pair| (pair[1].left - pair[0].right) / pair[0].size);
    let (count, least) =
        gaps.fold((0, f32::MAX), |(count, least), gap| (count + 1, least.min(gap)));
    if count >= 3 && (0.0..0.3).contains(&least) { least } else { 0.0 }
}

/// Keeps a raised or lowered number apart from its neighbours: 10^24 is not 1024.
fn script_mark(
    (last, last_text): (&Glyph, &str),
    (next, text): (&Glyph, &str),
) -> Option<&'static str> {
    let rise = (last.baseline - next.baseline) / last.size.max(next.size);
    if rise.abs() < 0.12 || last_text == " " {
        return None;
    }
    let follows_digit = last_text.ends_with(|c: char| c.is_ascii_digit());
    if next.size > last.size * 1.05 {
        return (follows_digit && text.starts_with(char::is_alphanumeric)).then_some(" ");
    }
    let is_number = text.starts_with(|c: char| c.is_ascii_digit() || "-−–+".contains(c));
    match (is_number, rise > 0.0) {
        (true, true) if follows_digit || next.size < last.size => Some("^"),
        (true, false) if follows_digit => Some("_"),
        _ => None,
    }
}

/// TeX draws an accent as a glyph of its own, over the letter.
fn accented(letter: &str, accent: &str) -> Option<String> {
    let mark = match accent {
        "`" => '\u{300}',
        "´" => '\u{301}',
        "ˆ" | "^" => '\u{302}',
        "˜" | "~" => '\u{303}',
        "¯" => '\u{304}',
        "˘" => '\u{306}',
        "˙" => '\u{307}',
        "¨" => '\u{308}',
        "˚" => '\u{30A}',
        "˝" => '\u{30B}',
        "ˇ" => '\u{30C}',
        "¸" => '\u{327}',
        "˛" => '\u{328}',
        _ => return None,
    };
    let letter = if letter == "ı" { "i" } else { letter };
    letter.starts_with(char::is_alphabetic).then(|| letter.chars().chain([mark]).nfc().collect())
}

pub fn is_right_to_left(text: &str) -> bool {
    text.starts_with(|c: char| {
        !c.is_ascii() && matches!(bidi_class(c), BidiClass::R | BidiClass::AL)
    })
}

/// Undoes the order in which Hebrew and Arabic are shown, keeping the letters of a ligature together.
fn in_reading_order<'a>(pieces: &[Piece<'a>]) -> Vec<Piece<'a>> {
    let initials: String =
        pieces.iter().map(|(piece, _)| piece.chars().next().unwrap_or(' ')).collect();
    let reversed = pieces.iter().filter(|(piece, _)| is_right_to_left(piece)).count();
    let letters = initials.chars().filter(|c| c.is_alphabetic()).count();
    let level = if reversed * 2 >= letters { Level::rtl() } else { Level::ltr() };
    let line = ParagraphBidiInfo::new(&initials, Some(level));
    let order =
        ParagraphBidiInfo::reorder_visual(&line.reordered_levels_per_char(0..initials.len()));
    order.into_iter().map(|index| pieces[index].clone()).collect()
}
