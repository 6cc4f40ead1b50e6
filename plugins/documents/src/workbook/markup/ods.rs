//! The strike-through, comments and hidden rows and columns of an ODS file.

use std::ops::Range;

use super::{Comment, Markup, Run, Struck, marked};
use crate::Result;
use crate::archive::Zip;
use crate::office::markdown::{MOST_COLUMNS, Mark};
use crate::office::open_styles::OpenStyles;
use crate::office::stream::{self, Attributes, Step};

/// Each sheet with its name. The library must have read the file: it refuses one whose filled
/// cells are repeated without end.
pub fn read(zip: &mut Zip) -> Result<Vec<(String, Markup)>> {
    let styles = OpenStyles::read(zip)?;
    let mut sheets = Vec::new();
    let marks = ["annotation", "visibility"];
    if !(styles.has_struck() || stream::mentions_any(zip, "content.xml", &marks)?) {
        return Ok(sheets);
    }
    let mut open: Option<(String, Sheet)> = None;
    stream::each(zip, "content.xml", |step| match (step, &mut open) {
        (Step::Open("table", tag), None) => open = tag.get("name").map(|it| (it, Sheet::default())),
        (Step::Close("table"), _) => sheets.extend(open.take().map(|(name, it)| (name, it.markup))),
        (step, Some((_, sheet))) => sheet.add(step, &styles),
        _ => {}
    })?;
    Ok(sheets)
}

#[derive(Default)]
struct Sheet {
    markup: Markup,
    /// Where each group of columns ends, and its style.
    columns: Vec<(u32, Option<String>)>,
    rows: Range<u32>,
    row_style: Option<String>,
    /// The columns of the cell that is being read.
    cell: Range<u32>,
    is_struck: bool,
    has_value: bool,
    text: Paragraphs,
    comment: Option<(Comment, Paragraphs)>,
    is_in_author: bool,
}

impl Sheet {
    fn add(&mut self, step: Step, styles: &OpenStyles) {
        let after = |end: u32, tag: Attributes, repeats| {
            end..end.saturating_add(tag.number(repeats).unwrap_or(1))
        };
        match (step, &mut self.comment) {
            (Step::Open("table-column", tag), _) => {
                let start = self.columns.last().map_or(0, |(end, _)| *end);
                let end = after(start, tag, "number-columns-repeated").end;
                self.columns.push((end, tag.get("default-cell-style-name")));
                if is_hidden(tag) {
                    self.markup.hidden.columns.add(start..end);
                }
            }
            (Step::Open("table-row", tag), _) => {
                (self.rows, self.cell) = (after(self.rows.end, tag, "number-rows-repeated"), 0..0);
                self.row_style = tag.get("default-cell-style-name");
                if is_hidden(tag) {
                    self.markup.hidden.rows.add(self.rows.clone());
                }
            }
            (Step::Open("table-cell" | "covered-table-cell", tag), _) => {
                self.cell = after(self.cell.end, tag, "number-columns-repeated");
                let group = self.columns.partition_point(|(end, _)| *end <= self.cell.start);
                let of_column = || self.columns.get(group)?.1.clone();
                let style = tag.get("style-name").or(self.row_style.clone()).or_else(of_column);
                self.is_struck = styles.mark(style.as_deref(), Mark::default()).is_struck;
                self.has_value = tag.get("value-type").or_else(|| tag.get("formula")).is_some();
                self.text = Paragraphs::default();
            }
            (Step::Close("table-cell" | "covered-table-cell"), _) if self.has_value => {
                let Some(how) = Struck::of(self.is_struck, &self.text.runs) else { return };
                for row in self.rows.clone() {
                    let cells = self.cell.clone().map(|column| ((row, column), how.clone()));
                    self.markup.struck.extend(cells);
                }
            }
            (Step::Open("annotation", _), _) => {
                let position = (self.rows.start, self.cell.start);
                self.comment =
                    Some((Comment { position, ..Comment::default() }, Paragraphs::default()));
            }
            (Step::Open("creator", _), _) => self.is_in_author = true,
            (Step::Close("creator"), _) => self.is_in_author = false,
            (Step::Text(name), Some((comment, _))) if self.is_in_author => {
                comment.author.get_or_insert_default().push_str(name);
            }
            (Step::Close("annotation"), open) => {
                let whole = |(comment, text): (_, Paragraphs)| Comment {
                    text: marked(&text.runs, false),
                    ..comment
                };
                self.markup.comments.extend(open.take().map(whole));
            }
            (step, Some((_, text))) => text.add(step, styles, false),
            (step, None) => self.text.add(step, styles, self.is_struck),
        }
    }
}

fn is_hidden(tag: Attributes) -> bool {
    matches!(tag.get("visibility").as_deref(), Some("collapse" | "filter"))
}

/// Gathers the runs of some paragraphs.
#[derive(Default)]
struct Paragraphs {
    runs: Vec<Run>,
    /// Whether each open paragraph and span is struck.
    open: Vec<bool>,
}

impl Paragraphs {
    fn add(&mut self, step: Step, styles: &OpenStyles, is_cell_struck: bool) {
        let inner = self.open.last().copied();
        match step {
            Step::Open(name @ ("p" | "span"), tag) => {
                let outer = Mark::struck(inner.unwrap_or(is_cell_struck));
                self.open.push(styles.mark(tag.get("style-name").as_deref(), outer).is_struck);
                if name == "p" && !self.runs.is_empty() {
                    self.runs.push(("\n".to_owned(), None));
                }
            }
            Step::Close("p" | "span") => drop(self.open.pop()),
            Step::Open("s", tag) => {
                let count = (tag.number("c").unwrap_or(1) as usize).min(MOST_COLUMNS);
                self.runs.push((" ".repeat(count), inner));
            }
            Step::Open("tab", _) => self.runs.push(("\t".to_owned(), inner)),
            Step::Open("line-break", _) => self.runs.push(("\n".to_owned(), inner)),
            Step::Text(text) if inner.is_some() => self.runs.push((text.to_owned(), inner)),
            _ => {}
        }
    }
}
