//! Finds the glyphs that are struck out. A PDF does not say so: it only draws a line across them.

use std::ops::Range;

use hayro::kurbo::Rect;

use super::glyphs::Glyph;

/// How far above the baseline a strike is, as a share of the size of the font. Underlines are
/// lower, and the bars of roots higher.
const HEIGHTS: Range<f32> = 0.15..0.5;
const THICKEST: f32 = 0.2;

/// `lines` are the bounds of what may be a strike.
pub fn mark(glyphs: &mut [Glyph], lines: &[Rect]) {
    if lines.is_empty() {
        return;
    }
    let mut by_height: Vec<_> = glyphs.iter_mut().filter(|glyph| glyph.angle == 0).collect();
    by_height.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
    let largest = by_height.iter().map(|glyph| glyph.size).fold(0.0, f32::max);
    for line in lines {
        let [left, right, y, thickness] =
            [line.x0, line.x1, line.center().y, line.height()].map(|it| it as f32);
        let first = by_height.partition_point(|glyph| glyph.baseline < y);
        let near =
            by_height[first..].iter_mut().take_while(|it| it.baseline < y + largest * HEIGHTS.end);
        let crossed: Vec<_> = near
            .filter(|glyph| {
                HEIGHTS.contains(&((glyph.baseline - y) / glyph.size))
                    && thickness < THICKEST * glyph.size
                    && (left..right).contains(&glyph.left.midpoint(glyph.right))
            })
            .collect();
        // A rule or a chart's grid runs on beyond the text, or between labels that are far apart.
        let covered: f32 = crossed.iter().map(|glyph| glyph.right - glyph.left).sum();
        let starts = crossed.iter().any(|glyph| (glyph.left - left).abs() < glyph.size);
        let ends = crossed.iter().any(|glyph| (glyph.right - right).abs() < glyph.size);
        if starts && ends && covered > 0.6 * (right - left) {
            crossed.into_iter().for_each(|glyph| glyph.is_struck = true);
        }
    }
}
