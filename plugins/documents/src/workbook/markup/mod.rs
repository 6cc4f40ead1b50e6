//! What the workbook library passes over: strike-through, comments and what is hidden.

mod ods;
mod xlsx;

use std::ops::Range;

use super::WorkbookFormat;
use super::sheet::Position;
use crate::Result;
use crate::archive::Zip;
use crate::office::markdown::{self, Mark};

#[derive(Default)]
pub struct Markup {
    pub struck: Vec<(Position, Struck)>,
    pub comments: Vec<Comment>,
    pub hidden: Hidden,
}

/// What was hidden by hand or by a filter.
#[derive(Default)]
pub struct Hidden {
    pub rows: Ranges,
    pub columns: Ranges,
}

/// Rows or columns, from 0. No range is empty.
#[derive(Default)]
pub struct Ranges(pub Vec<Range<u32>>);

impl Ranges {
    fn add(&mut self, range: Range<u32>) {
        match self.0.last_mut() {
            _ if range.is_empty() => {}
            Some(last) if last.end == range.start => last.end = range.end,
            _ => self.0.push(range),
        }
    }
}

#[derive(Clone)]
pub enum Struck {
    Whole,
    /// The cell's text, with its struck parts marked.
    Partly(String),
}

#[derive(Default)]
pub struct Comment {
    pub position: Position,
    pub author: Option<String>,
    pub text: String,
}

/// A piece of a cell's text, and whether it is struck if it does not leave that to the cell.
type Run = (String, Option<bool>);

impl Struck {
    fn of(is_cell_struck: bool, runs: &[Run]) -> Option<Self> {
        if runs.iter().all(|(_, is_struck)| is_struck.is_none_or(|it| it == is_cell_struck)) {
            return is_cell_struck.then_some(Self::Whole);
        }
        Some(Self::Partly(marked(runs, is_cell_struck)))
    }
}

fn marked(runs: &[Run], is_cell_struck: bool) -> String {
    let mut text = String::new();
    for (run, is_struck) in runs {
        markdown::push_run(&mut text, run, Mark::struck(is_struck.unwrap_or(is_cell_struck)));
    }
    text
}

pub enum MarkupReader<'a> {
    Xlsx(xlsx::Reader<'a>),
    /// All sheets are in one part, so they are read at once.
    Ods(Vec<(String, Markup)>),
    Binary,
}

impl<'a> MarkupReader<'a> {
    pub fn new(bytes: &'a [u8], format: WorkbookFormat) -> Result<Self> {
        Ok(match format {
            WorkbookFormat::Xlsx { .. } => Self::Xlsx(xlsx::Reader::new(Zip::new(bytes)?)?),
            WorkbookFormat::Ods => Self::Ods(ods::read(&mut Zip::new(bytes)?)?),
            WorkbookFormat::Xls | WorkbookFormat::Xlsb => Self::Binary,
        })
    }

    pub fn sheet(&mut self, name: &str) -> Result<Markup> {
        match self {
            Self::Xlsx(reader) => reader.sheet(name),
            Self::Ods(sheets) => {
                let found = sheets.iter_mut().find(|(other, _)| other == name);
                Ok(found.map(|(_, markup)| std::mem::take(markup)).unwrap_or_default())
            }
            Self::Binary => Ok(Markup::default()),
        }
    }
}
