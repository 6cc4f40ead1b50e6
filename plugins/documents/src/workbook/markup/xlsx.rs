//! The strike-through, comments and hidden rows and columns of an XLSX file.

use std::collections::{HashMap, HashSet};

use super::{Comment, Hidden, Markup, Run, Struck, marked};
use crate::Result;
use crate::archive::Zip;
use crate::office::package::{self, Relationship};
use crate::office::stream::{self, Attributes, Step};
use crate::workbook::sheet::{self, Position};

/// A sheet with none of these has nothing hidden, and no strike-through of its own. The word
/// `hidden` alone would not do: LibreOffice writes `hidden="false"` on every row.
const MARKS: [&str; 5] = ["strike", "hidden=\"1", "hidden=\"t", "hidden='1", "hidden='t"];

pub struct Reader<'a> {
    zip: Zip<'a>,
    /// The path of each sheet, by its name.
    sheets: HashMap<String, String>,
    /// Whether each cell style is struck.
    styles: Vec<bool>,
    /// The shared texts that have formatting of their own, by their index.
    shared: HashMap<usize, Vec<Run>>,
    /// Whether a style or a shared text may be struck.
    may_strike: bool,
    /// The names of those who wrote in threads, by their id.
    people: HashMap<Option<String>, String>,
}

impl<'a> Reader<'a> {
    pub fn new(mut zip: Zip<'a>) -> Result<Self> {
        let main = package::main_part(&mut zip)?.unwrap_or_default();
        let links = package::relationships(&mut zip, &main)?;
        let mut sheets = HashMap::new();
        stream::each(&mut zip, &main, |step| {
            if let Step::Open("sheet", tag) = step {
                let link = tag.get("id").and_then(|id| links.iter().find(|link| link.id == id));
                sheets.extend(tag.get("name").zip(link.map(|link| link.target.clone())));
            }
        })?;
        let mut people = HashMap::new();
        stream::each(&mut zip, target(&links, "person").unwrap_or_default(), |step| {
            if let Step::Open("person", tag) = step {
                people.extend(tag.get("displayName").map(|name| (tag.get("id"), name)));
            }
        })?;
        let styles = struck_styles(&mut zip, target(&links, "styles").unwrap_or("xl/styles.xml"))?;
        let path = target(&links, "sharedStrings").unwrap_or("xl/sharedStrings.xml");
        let may_strike = styles.contains(&true) || stream::mentions(&mut zip, path, "strike")?;
        let shared = if may_strike { shared_runs(&mut zip, path)? } else { HashMap::new() };
        Ok(Self { zip, sheets, styles, shared, may_strike, people })
    }

    pub fn sheet(&mut self, name: &str) -> Result<Markup> {
        let Some(path) = self.sheets.get(name).cloned() else { return Ok(Markup::default()) };
        let mut markup = Markup { comments: self.comments(&path)?, ..Markup::default() };
        let has_marks = stream::mentions_any(&mut self.zip, &path, &MARKS)?;
        if has_marks {
            markup.hidden = hidden(&mut self.zip, &path)?;
        }
        if self.may_strike || has_marks && stream::mentions(&mut self.zip, &path, "strike")? {
            markup.struck = self.struck(&path)?;
        }
        Ok(markup)
    }

    fn struck(&mut self, sheet: &str) -> Result<Vec<(Position, Struck)>> {
        let mut struck = Vec::new();
        let (mut row, mut column) = (0, 0);
        let (mut is_struck, mut is_shared, mut is_in_value) = (false, false, false);
        // `None` for a cell that has only a style.
        let mut value: Option<String> = None;
        let mut inline = RichText::default();
        stream::each(&mut self.zip, sheet, |step| match step {
            Step::Open("row", tag) => {
                (row, column) = (tag.number("r").map_or(row, |it| it.saturating_sub(1)), 0);
            }
            Step::Close("row") => row = row.saturating_add(1),
            Step::Open("c", tag) => {
                (row, column) = position(tag, "r").unwrap_or((row, column));
                is_struck = self.styles.get(tag.number("s").unwrap_or(0) as usize) == Some(&true);
                is_shared = tag.get("t").is_some_and(|kind| kind == "s");
            }
            Step::Open(name @ ("v" | "f" | "is"), _) => {
                (is_in_value, value) = (name == "v", Some(String::new()));
            }
            Step::Close("v") => is_in_value = false,
            Step::Text(text) if is_in_value => value.get_or_insert_default().push_str(text),
            Step::Close("c") => {
                let inline = inline.take();
                if let Some(value) = value.take() {
                    let index = value.trim().parse::<usize>().ok().filter(|_| is_shared);
                    let runs = index.and_then(|index| self.shared.get(&index)).unwrap_or(&inline);
                    struck.extend(Struck::of(is_struck, runs).map(|how| ((row, column), how)));
                }
                column = column.saturating_add(1);
            }
            step => inline.add(step),
        })?;
        Ok(struck)
    }

    fn comments(&mut self, sheet: &str) -> Result<Vec<Comment>> {
        let links = package::relationships(&mut self.zip, sheet)?;
        let mut threads = self.threads(target(&links, "threadedComment").unwrap_or_default())?;
        let mut notes = notes(&mut self.zip, target(&links, "comments").unwrap_or_default())?;
        // A thread is stored as a note too, for older programs.
        let taken: HashSet<_> = threads.iter().map(|it| it.position).collect();
        notes.retain(|note| !taken.contains(&note.position));
        threads.append(&mut notes);
        Ok(threads)
    }

    fn threads(&mut self, path: &str) -> Result<Vec<Comment>> {
        let mut comments: Vec<Comment> = Vec::new();
        let mut is_in_text = false;
        stream::each(&mut self.zip, path, |step| match (step, comments.last_mut()) {
            (Step::Open("threadedComment", tag), _) => comments.push(Comment {
                position: position(tag, "ref").unwrap_or_default(),
                author: self.people.get(&tag.get("personId")).cloned(),
                text: String::new(),
            }),
            (Step::Open("text", _), _) => is_in_text = true,
            (Step::Close("text"), _) => is_in_text = false,
            (Step::Text(text), Some(comment)) if is_in_text => comment.text.push_str(text),
            _ => {}
        })?;
        Ok(comments)
    }
}

fn target<'a>(links: &'a [Relationship], kind: &str) -> Option<&'a str> {
    links.iter().find(|link| link.kind == kind).map(|link| &*link.target)
}

fn position(tag: Attributes, attribute: &str) -> Option<Position> {
    sheet::position(&tag.get(attribute)?)
}

fn is_on(tag: Attributes) -> bool {
    !matches!(tag.get("val").as_deref(), Some("0" | "false"))
}

fn is_hidden(tag: Attributes) -> bool {
    matches!(tag.get("hidden").as_deref(), Some("1" | "true"))
}

fn hidden(zip: &mut Zip, sheet: &str) -> Result<Hidden> {
    // The file counts from 1.
    let (mut hidden, mut row) = (Hidden::default(), 0_u32);
    stream::each(zip, sheet, |step| match step {
        Step::Open("row", tag) => {
            row = tag.number("r").unwrap_or(row.saturating_add(1));
            if is_hidden(tag) {
                hidden.rows.add(row.saturating_sub(1)..row);
            }
        }
        Step::Open("col", tag) if is_hidden(tag) => {
            let first = tag.number("min").unwrap_or(0);
            hidden.columns.add(first.saturating_sub(1)..tag.number("max").unwrap_or(first));
        }
        _ => {}
    })?;
    Ok(hidden)
}

fn struck_styles(zip: &mut Zip, path: &str) -> Result<Vec<bool>> {
    let (mut fonts, mut styles, mut list) = (Vec::new(), Vec::new(), String::new());
    stream::each(zip, path, |step| match (step, &*list) {
        (Step::Open(name @ ("fonts" | "cellXfs"), _), _) => list = name.to_owned(),
        (Step::Close("fonts" | "cellXfs"), _) => list.clear(),
        (Step::Open("font", _), "fonts") => fonts.push(false),
        (Step::Open("strike", tag), "fonts") => {
            if let Some(font) = fonts.last_mut() {
                *font = is_on(tag);
            }
        }
        (Step::Open("xf", tag), "cellXfs") => {
            styles.push(fonts.get(tag.number("fontId").unwrap_or(0) as usize) == Some(&true));
        }
        _ => {}
    })?;
    Ok(styles)
}

fn shared_runs(zip: &mut Zip, path: &str) -> Result<HashMap<usize, Vec<Run>>> {
    let (mut shared, mut index, mut text) = (HashMap::new(), 0, RichText::default());
    stream::each(zip, path, |step| match step {
        Step::Close("si") => {
            let runs = text.take();
            if runs.iter().any(|(_, is_struck)| is_struck.is_some()) {
                shared.insert(index, runs);
            }
            index += 1;
        }
        step => text.add(step),
    })?;
    Ok(shared)
}

/// The older kind of comment, which has no replies.
fn notes(zip: &mut Zip, path: &str) -> Result<Vec<Comment>> {
    let (mut authors, mut author) = (Vec::new(), None::<String>);
    let (mut notes, mut note, mut text) = (Vec::new(), Comment::default(), RichText::default());
    stream::each(zip, path, |step| match step {
        Step::Open("author", _) => author = Some(String::new()),
        Step::Text(name) if author.is_some() => author.get_or_insert_default().push_str(name),
        Step::Close("author") => authors.extend(author.take()),
        Step::Open("comment", tag) => {
            note.position = position(tag, "ref").unwrap_or_default();
            note.author = tag.number("authorId").and_then(|id| authors.get(id as usize)).cloned();
        }
        Step::Close("comment") => {
            note.text = marked(&text.take(), false);
            notes.push(std::mem::take(&mut note));
        }
        step => text.add(step),
    })?;
    Ok(notes)
}

/// Gathers the runs of a text.
#[derive(Default)]
struct RichText {
    runs: Vec<Run>,
    /// What the properties of the next run say. They replace the cell's font.
    is_struck: Option<bool>,
    is_in_text: bool,
    /// A reading aid for Japanese, which is no part of the text.
    is_phonetic: bool,
}

impl RichText {
    fn add(&mut self, step: Step) {
        match step {
            Step::Open("rPr", _) => self.is_struck = Some(false),
            Step::Open("strike", tag) => self.is_struck = Some(is_on(tag)),
            Step::Open("rPh", _) => self.is_phonetic = true,
            Step::Close("rPh") => self.is_phonetic = false,
            Step::Open("t", _) if !self.is_phonetic => {
                self.runs.push((String::new(), self.is_struck.take()));
                self.is_in_text = true;
            }
            Step::Close("t") => self.is_in_text = false,
            Step::Text(text) if self.is_in_text => {
                if let Some((run, _)) = self.runs.last_mut() {
                    // How Excel stores a carriage return.
                    run.push_str(&text.replace("_x000D_", "\r"));
                }
            }
            _ => {}
        }
    }

    fn take(&mut self) -> Vec<Run> {
        std::mem::take(self).runs
    }
}
