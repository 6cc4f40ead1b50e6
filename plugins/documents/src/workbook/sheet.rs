//! The cells of one sheet, as CSV with the sheet's own row numbers and column letters.

use std::collections::BTreeSet;
use std::fmt::Write;

use calamine::Dimensions;

use super::markup::{Comment, Hidden, Ranges, Struck};
use crate::office::markdown::{self, Mark};
use crate::units::counted;

const FORMULAS_NAMED: usize = 5;
const RANGES_NAMED: usize = 100;

/// A row and a column, from 0.
pub type Position = (u32, u32);

#[derive(Default)]
pub struct Cells {
    /// Each cell's start and end in `fields`. A string for each cell would take four times the room.
    cells: Vec<(Position, u32, u32)>,
    fields: String,
    uncomputed: Vec<Position>,
    /// The formulas whose stored value is 0.
    zeros: Vec<(Position, String)>,
    has_computed_value: bool,
}

impl Cells {
    /// A later cell at the same position replaces an earlier one.
    pub fn add(&mut self, position: Position, value: Option<&str>, formula: Option<&str>) {
        match (value, formula) {
            (None, Some(formula)) => {
                self.uncomputed.push(position);
                return self.push(position, &format!("={}", formula.trim_start_matches('=')));
            }
            (Some("0"), Some(formula)) => {
                self.zeros.push((position, formula.to_owned()));
            }
            (Some(_), Some(_)) => self.has_computed_value = true,
            _ => {}
        }
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            self.push(position, value);
        }
    }

    fn push(&mut self, position: Position, value: &str) {
        let start = self.fields.len() as u32;
        if value.contains([',', '"', '\n', '\r']) {
            let _ = write!(self.fields, "\"{}\"", value.replace('"', "\"\""));
        } else {
            self.fields.push_str(value);
        }
        self.cells.push((position, start, self.fields.len() as u32));
    }

    pub fn strike(&mut self, struck: Vec<(Position, Struck)>) {
        self.sort();
        let count = self.cells.len();
        for (position, how) in struck {
            let Ok(index) = self.cells[..count].binary_search_by_key(&position, |cell| cell.0)
            else {
                continue;
            };
            let text = match how {
                Struck::Partly(text) => text,
                Struck::Whole => {
                    let (_, start, end) = self.cells[index];
                    let field = &self.fields[start as usize..end as usize];
                    let quoted = field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
                    let mut text = String::new();
                    let value = quoted.unwrap_or(field).replace("\"\"", "\"");
                    markdown::push_run(&mut text, &value, Mark::struck(true));
                    text
                }
            };
            self.push(position, &text);
        }
    }

    /// Keeps the last cell at each position.
    fn sort(&mut self) {
        self.cells
            .sort_unstable_by_key(|&(position, start, _)| (position, std::cmp::Reverse(start)));
        self.cells.dedup_by_key(|cell| cell.0);
    }

    /// Libraries that cannot compute, such as XlsxWriter, store 0 for every formula. If some
    /// formula has another value, the zeros may be real: they stay, and a note is returned.
    pub fn drop_placeholder_zeros(&mut self) -> Option<String> {
        let zeros = std::mem::take(&mut self.zeros);
        if self.has_computed_value {
            let names = listed(zeros.iter().map(|(position, _)| name(*position)), FORMULAS_NAMED)?;
            return Some(format!(
                "the workbook asks to be recomputed, so a formula's 0 may not be its result: {names}"
            ));
        }
        for (position, formula) in zeros {
            self.add(position, None, Some(&formula));
        }
        None
    }

    pub fn note(&self) -> Option<String> {
        let names = listed(self.uncomputed.iter().copied().map(name), FORMULAS_NAMED)?;
        Some(format!(
            "the file has no stored value for {} ({names}), so the formula is shown and not its result",
            counted(self.uncomputed.len(), "formula"),
        ))
    }

    /// Rows and columns with nothing in them are left out, as are the empty fields that end a row.
    pub fn csv(mut self) -> String {
        if self.cells.is_empty() {
            return String::new();
        }
        self.sort();
        let mut columns = BTreeSet::new();
        columns.extend(self.cells.iter().map(|((_, column), ..)| *column));
        let columns = Vec::from_iter(columns);

        let mut csv = "row".to_owned();
        csv.extend(columns.iter().map(|&column| format!(",{}", letters(column))));
        for row in self.cells.chunk_by(|a, b| a.0.0 == b.0.0) {
            let _ = write!(csv, "\n{}", row[0].0.0 + 1);
            let mut written = 0;
            for &((_, column), start, end) in row {
                let field = columns.partition_point(|&other| other <= column);
                csv.extend(std::iter::repeat_n(',', field - written));
                csv.push_str(&self.fields[start as usize..end as usize]);
                written = field;
            }
        }
        csv
    }
}

/// To follow the CSV. Replies keep their order.
pub fn comment_lines(mut comments: Vec<Comment>) -> String {
    comments.sort_by_key(|comment| comment.position);
    let mut lines = String::new();
    for Comment { position, author, text } in comments {
        let author = author.filter(|it| !it.is_empty()).map(|it| format!(" by {it}"));
        // A further line would pass for a row.
        let text = Vec::from_iter(text.split_whitespace()).join(" ");
        let _ =
            write!(lines, "\n[comment on {}{}] {text}", name(position), author.unwrap_or_default());
    }
    lines
}

/// Without it, the other cells of a merged range would pass for empty ones.
pub fn merged_note(mut ranges: Vec<Dimensions>) -> Option<String> {
    ranges.sort_unstable_by_key(|range| range.start);
    let names = ranges.iter().map(|range| format!("{}:{}", name(range.start), name(range.end)));
    let names = listed(names, RANGES_NAMED)?;
    Some(format!(
        "{}, each with its value in its first cell: {names}",
        counted(ranges.len(), "merged range")
    ))
}

/// Without them, a filtered sheet would pass for what its author sees.
pub fn hidden_notes(hidden: &Hidden) -> impl Iterator<Item = String> {
    let rows = hidden_note(&hidden.rows, "hidden row", |row| (row + 1).to_string());
    rows.into_iter().chain(hidden_note(&hidden.columns, "hidden column", letters))
}

fn hidden_note(ranges: &Ranges, noun: &str, label: fn(u32) -> String) -> Option<String> {
    let names = ranges.0.iter().map(|range| match range.len() {
        1 => label(range.start),
        _ => format!("{}-{}", label(range.start), label(range.end - 1)),
    });
    let names = listed(names, RANGES_NAMED)?;
    let count = ranges.0.iter().map(|range| range.len()).fold(0, usize::saturating_add);
    Some(format!("{}, read like the rest: {names}", counted(count, noun)))
}

/// The first `most` names, if there are any.
fn listed(mut names: impl Iterator<Item = String>, most: usize) -> Option<String> {
    let mut first: Vec<_> = names.by_ref().take(most).collect();
    first.extend(names.next().map(|_| "…".to_owned()));
    (!first.is_empty()).then(|| first.join(", "))
}

/// Such as "B7".
fn name((row, column): Position) -> String {
    format!("{}{}", letters(column), u64::from(row) + 1)
}

/// The reverse of [`name`].
pub fn position(name: &str) -> Option<Position> {
    let (letters, digits) = name.split_at(name.find(|c: char| !c.is_ascii_alphabetic())?);
    let column = letters.bytes().try_fold(0_u32, |column, letter| {
        column.checked_mul(26)?.checked_add((letter.to_ascii_uppercase() - b'A' + 1).into())
    })?;
    Some((digits.parse::<u32>().ok()?.checked_sub(1)?, column.checked_sub(1)?))
}

fn letters(column: u32) -> String {
    let last = char::from(b'A' + (column % 26) as u8);
    if column < 26 { last.to_string() } else { format!("{}{last}", letters(column / 26 - 1)) }
}
