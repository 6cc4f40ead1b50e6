//! Puts spans in reading order. Paragraphs keep the order in which they were drawn, so that columns
//! are read one after the other. Other spans that share a baseline make one row, padded to their
//! places, so that a value stays beside its label and under its heading.

use std::ops::Range;

use super::spans::{Span, is_right_to_left};

/// A line of running text has at least this many bytes.
const LONG_LINE: usize = 30;
/// Bounds the padding on a very wide page.
const LAST_COLUMN: f32 = 240.0;

/// The spans of one line of output, from left to right.
struct Row<'a> {
    spans: Vec<&'a Span>,
    /// When the first of them was drawn.
    order: usize,
    /// The place that indentation is measured from.
    margin: f32,
}

pub fn text(spans: Vec<Span>) -> String {
    let mut rows = Vec::new();
    let mut loose = Vec::new();
    for block in blocks(&spans) {
        if is_paragraph(&spans[block.clone()]) {
            rows.extend(into_rows(&spans, block.collect()));
        } else {
            loose.extend(block);
        }
    }
    rows.extend(into_rows(&spans, loose));
    rows.sort_by_key(|row| row.order);

    let width: f32 = spans.iter().map(|span| span.right - span.left).sum();
    let characters: usize = spans.iter().map(|span| span.text.chars().count()).sum();
    let column_width = width / characters as f32;
    let mut lines: Vec<_> = rows.iter().map(|row| line(row, column_width)).collect();
    let mut text = String::new();
    for (index, row) in rows.iter().enumerate() {
        let next = rows.get(index + 1);
        if let ([span], Some([_])) = (&*row.spans, next.map(|next| &*next.spans))
            && span.text.len() >= LONG_LINE
            && let [line, next_line, ..] = &mut lines[index..]
        {
            join_hyphenated(line, next_line);
        }
        if !lines[index].trim().is_empty() {
            text.push_str(&lines[index]);
            text.push('\n');
        }
        if next.is_some_and(|next| !is_next_line(row.spans[0], next.spans[0], 1.7)) {
            text.push('\n');
        }
    }
    text
}

fn is_next_line(above: &Span, below: &Span, most_sizes: f32) -> bool {
    let fall = (below.baseline - above.baseline) / above.size.max(below.size);
    above.angle == below.angle && (-0.7..most_sizes).contains(&fall)
}

/// Runs of spans that were drawn one after the other, each beside or just under the last.
fn blocks(spans: &[Span]) -> Vec<Range<usize>> {
    let mut blocks: Vec<Range<usize>> = Vec::new();
    let (mut left, mut right) = (0.0, 0.0);
    for (index, span) in spans.iter().enumerate() {
        let continues = index > 0 && {
            let last = &spans[index - 1];
            let is_beside = is_next_line(last, span, 0.7);
            is_beside || (is_next_line(last, span, 2.6) && span.left < right && span.right > left)
        };
        match blocks.last_mut() {
            Some(block) if continues => {
                block.end = index + 1;
                (left, right) = (span.left.min(left), span.right.max(right));
            }
            _ => {
                blocks.push(index..index + 1);
                (left, right) = (span.left, span.right);
            }
        }
    }
    blocks
}

/// Running text has long lines that fill its width.
fn is_paragraph(block: &[Span]) -> bool {
    let left = block.iter().map(|span| span.left).fold(f32::MAX, f32::min);
    let right = block.iter().map(|span| span.right).fold(f32::MIN, f32::max);
    let fills = |span: &&Span| {
        span.text.len() >= LONG_LINE && span.right - span.left > 0.85 * (right - left)
    };
    let full = block.iter().filter(fills).count();
    full >= 2 && full * 3 >= block.len()
}

fn into_rows(spans: &[Span], mut chosen: Vec<usize>) -> Vec<Row<'_>> {
    chosen.sort_by(|&a, &b| {
        let (a, b) = (&spans[a], &spans[b]);
        a.angle.cmp(&b.angle).then(a.baseline.total_cmp(&b.baseline))
    });
    let mut rows: Vec<Row> = Vec::new();
    for direction in chosen.chunk_by(|&a, &b| spans[a].angle == spans[b].angle) {
        let margin = direction.iter().map(|&index| spans[index].left).fold(f32::MAX, f32::min);
        for &index in direction {
            let span = &spans[index];
            let is_level = |first: &Span| {
                first.angle == span.angle
                    && span.baseline - first.baseline < 0.4 * first.size.min(span.size)
            };
            match rows.last_mut().filter(|row| is_level(row.spans[0])) {
                Some(row) => {
                    row.spans.push(span);
                    row.order = row.order.min(index);
                }
                None => rows.push(Row { spans: vec![span], order: index, margin }),
            }
        }
    }
    for row in &mut rows {
        row.spans.sort_by(|a, b| a.left.total_cmp(&b.left));
        // A shadow or an outline is the same text drawn again.
        row.spans.dedup_by(|a, b| a.text == b.text && a.left - b.left < 0.2 * a.size);
    }
    rows
}

fn line(row: &Row, column_width: f32) -> String {
    if row.spans.iter().all(|span| is_right_to_left(span.text.trim_start_matches('~'))) {
        return row.spans.iter().rev().map(|span| &*span.text).collect::<Vec<_>>().join("  ");
    }
    let mut line = String::new();
    let mut length = 0;
    let mut previous: Option<&Span> = None;
    for &span in &row.spans {
        let column = ((span.left - row.margin) / column_width).round().min(LAST_COLUMN) as usize;
        let spaces = match previous.map(|last| (span.left - last.right) / span.size) {
            None => column,
            Some(gap) if gap.abs() < 0.1 => 0,
            Some(gap) if gap < 1.0 => 1,
            Some(_) => column.saturating_sub(length).max(2),
        };
        line.extend(std::iter::repeat_n(' ', spaces));
        line.push_str(&span.text);
        length += spaces + span.text.chars().count();
        previous = Some(span);
    }
    line
}

/// Moves the end of a word that was broken over two lines up to its start.
fn join_hyphenated(line: &mut String, next: &mut String) {
    let Some(start) = line.strip_suffix(['-', '\u{2010}']) else { return };
    let first_half =
        start.rsplit(' ').next().unwrap_or_default().trim_start_matches(['(', '“', '"']);
    let rest = next.trim_start();
    let second_half = rest.split(' ').next().unwrap_or_default();
    if first_half.is_empty()
        || !first_half.chars().all(char::is_alphabetic)
        || !second_half.starts_with(char::is_lowercase)
    {
        return;
    }
    *line = format!("{start}{second_half}");
    let indent = next.len() - rest.len();
    let end = next.len() - rest[second_half.len()..].trim_start().len();
    next.replace_range(indent..end, "");
}
