//! Records what a page draws: each glyph's text and place, and how much is pictures.

use std::ops::Range;

use hayro::hayro_interpret::font::{self, GlyphRun};
use hayro::hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro::hayro_interpret::{
    BlendMode, ClipPath, Device, DrawMode, DrawProps, Image, ImageDrawProps, SoftMask,
};
use hayro::kurbo::{BezPath, Point, Rect, Shape, Vec2};
use hayro_syntax::object::Dict;
use unicode_normalization::UnicodeNormalization;

use super::annotations;

/// The units of a glyph's own space in the size of its font.
const EM: f64 = 1000.0;

/// Places are in points, on axes that turn with the text: x runs along it, and y down across it.
pub struct Glyph {
    text: Range<usize>,
    /// The direction of the text, in whole degrees.
    pub angle: i16,
    pub left: f32,
    pub right: f32,
    pub baseline: f32,
    pub size: f32,
    pub is_struck: bool,
}

#[derive(Default)]
pub struct Collector {
    /// In the order in which they were drawn.
    pub glyphs: Vec<Glyph>,
    /// How many glyphs have no known text.
    pub unknown: usize,
    pub has_guesses: bool,
    pub has_paths: bool,
    /// The bounds of each level line.
    pub lines: Vec<Rect>,
    /// The area of all pictures, as a share of the page's.
    pub picture_share: f64,
    texts: String,
    page: Rect,
    /// For each open marked section: the text that stands for its glyphs, its first glyph, and
    /// `unknown` at its start.
    sections: Vec<Option<(String, usize, usize)>>,
}

impl Collector {
    pub fn new(page: Rect) -> Self {
        Self { page, ..Self::default() }
    }

    pub fn text(&self, glyph: &Glyph) -> &str {
        &self.texts[glyph.text.clone()]
    }

    fn add_if_line(&mut self, shape: Rect, props: &DrawProps, mode: &DrawMode) {
        // A highlighter is a stroke too, but a thick one.
        let pen = match mode {
            DrawMode::Stroke(stroke) => f64::from(stroke.line_width) / 2.0,
            _ => 0.0,
        };
        let bounds = props.transform.transform_rect_bbox(shape.inflate(pen, pen));
        if bounds.width() > 2.0 * bounds.height() {
            self.lines.push(bounds);
        }
    }

    fn store_text(&mut self, glyph: &font::Glyph) -> Range<usize> {
        let start = self.texts.len();
        match glyph.as_unicode() {
            Some(BfString::Char(character)) => self.push(character),
            Some(BfString::String(text)) => text.chars().for_each(|character| self.push(character)),
            None => self.guess(glyph),
        }
        start..self.texts.len()
    }

    fn push(&mut self, character: char) {
        match character {
            // Ligatures and the joined forms of Arabic letters, which no search would find.
            '\u{FB00}'..='\u{FDFF}' | '\u{FE70}'..='\u{FEFC}' => {
                self.texts.extend(character.nfkc())
            }
            '\u{AD}' => self.texts.push('-'),
            _ if character.is_whitespace() => self.texts.push(' '),
            _ if character.is_control() || character == '\u{FFFD}' => {
                self.unknown += 1;
                self.texts.push('\u{FFFD}');
            }
            _ => self.texts.push(character),
        }
    }

    /// The bitmap fonts of older TeX documents name no letters, but keep to TeX's encodings.
    fn guess(&mut self, glyph: &font::Glyph) {
        let code = u8::try_from(glyph.char_code()).ok();
        match code.filter(|_| matches!(glyph, font::Glyph::Type3(_))) {
            Some(code @ (11..=15 | 27..=31)) => {
                self.texts.push_str(["ff", "fi", "fl", "ffi", "ffl"][usize::from(code % 16 - 11)]);
            }
            Some(16) => self.texts.push('“'),
            Some(17) => self.texts.push('”'),
            Some(21) => self.texts.push('–'),
            Some(22) => self.texts.push('—'),
            Some(code @ b' '..=b'~') => self.texts.push(code.into()),
            _ => return self.push('\u{FFFD}'),
        }
        self.has_guesses = true;
    }
}

fn advance(glyph: &font::Glyph) -> f64 {
    let width = match glyph {
        font::Glyph::Outline(glyph) => glyph.advance_width(),
        font::Glyph::Type3(glyph) => glyph.advance_width(),
    };
    width.map_or(EM / 2.0, f64::from)
}

/// A Type 3 font chooses its own units, so its size is judged by the widths of its glyphs.
fn em(run: &GlyphRun) -> f64 {
    let glyphs = run.glyphs();
    if !glyphs.first().is_some_and(|glyph| matches!(**glyph, font::Glyph::Type3(_))) {
        return EM;
    }
    let mean = glyphs.iter().map(|glyph| advance(glyph)).sum::<f64>() / glyphs.len() as f64;
    if mean <= 0.0 || (0.15 * EM..1.5 * EM).contains(&mean) { EM } else { mean * 2.0 }
}

impl<'a> Device<'a> for Collector {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        let Some(first) = run.glyphs().first() else { return };
        let [a, b, c, d, ..] = (props.transform * first.transform()).as_coeffs();
        let is_vertical = run.writing_mode() == WritingMode::Vertical;
        let forward = if is_vertical { Vec2::new(-c, -d) } else { Vec2::new(a, b) };
        let along = forward.normalize();
        let angle = (along.atan2().to_degrees().round() as i16).rem_euclid(360);
        let size = (a * d - b * c).abs() / forward.length() * em(run);
        if !size.is_normal() {
            return;
        }
        for glyph in run.glyphs() {
            let origin = props.transform * (glyph.transform() * Point::ZERO);
            if !self.page.inflate(size, size).contains(origin) {
                continue;
            }
            let width = forward.length() * if is_vertical { EM } else { advance(glyph) };
            let left = along.dot(origin.to_vec2());
            let text = self.store_text(glyph);
            self.glyphs.push(Glyph {
                text,
                angle,
                left: left as f32,
                right: (left + width) as f32,
                baseline: along.cross(origin.to_vec2()) as f32,
                size: size as f32,
                is_struck: false,
            });
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let pixels = Rect::new(0.0, 0.0, image.width().into(), image.height().into());
        let shown = props.transform.transform_rect_bbox(pixels).intersect(self.page);
        self.picture_share += shown.area() / self.page.area();
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        self.has_paths |= !path.is_empty();
        self.add_if_line(path.bounding_box(), &props, mode);
    }

    /// A lone rectangle is the background of a blank page, and no drawing.
    fn draw_rect(&mut self, rect: &Rect, props: DrawProps<'a>, mode: &DrawMode) {
        let area = props.transform.transform_rect_bbox(*rect).area();
        self.has_paths |= area < self.page.area() / 2.0;
        self.add_if_line(rect.abs(), &props, mode);
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict>) {
        let text = properties.and_then(|properties| annotations::string(properties, "ActualText"));
        self.sections.push(text.map(|text| (text, self.glyphs.len(), self.unknown)));
    }

    fn end_marked_content(&mut self) {
        let Some((text, first, unknown)) = self.sections.pop().flatten() else { return };
        let Some(right) = self.glyphs[first..].iter().map(|glyph| glyph.right).reduce(f32::max)
        else {
            return;
        };
        self.unknown = unknown;
        let start = self.texts.len();
        text.chars().for_each(|character| self.push(character));
        self.glyphs.truncate(first + 1);
        self.glyphs[first].text = start..self.texts.len();
        self.glyphs[first].right = right;
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn push_clip_rect(&mut self, _: &Rect) {}
    fn pop_clip(&mut self) {}
    fn push_transparency_group(
        &mut self,
        _: f32,
        _: Option<SoftMask<'a>>,
        _: BlendMode,
        _: bool,
        _: bool,
    ) {
    }
    fn pop_transparency_group(&mut self) {}
}
