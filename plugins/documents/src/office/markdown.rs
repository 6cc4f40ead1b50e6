//! The Markdown that all office documents are written as.

use std::collections::BTreeMap;

use crate::units::counted;

/// No table is wider. It bounds what a damaged span or repeat count can ask for.
pub const MOST_COLUMNS: usize = 1024;
/// These stand in the places that a merged cell covers, which would pass for empty cells.
pub const AS_ABOVE: &str = "(as above)";
pub const AS_ON_THE_LEFT: &str = "(as on the left)";

/// Paragraphs with a blank line between them, except between the items of a list.
#[derive(Default)]
pub struct Blocks {
    text: String,
    is_in_list: bool,
}

impl Blocks {
    pub fn paragraph(&mut self, text: &str) {
        self.push(text, false);
    }

    /// `level` counts from 1.
    pub fn heading(&mut self, level: usize, text: &str) {
        if !text.trim().is_empty() {
            self.paragraph(&format!(
                "{} {}",
                "#".repeat(level.clamp(1, 6)),
                text.trim().replace('\n', " ")
            ));
        }
    }

    /// `level` counts from 0.
    pub fn item(&mut self, level: usize, marker: &str, text: &str) {
        self.push(&format!("{}{marker} {text}", "  ".repeat(level.min(10))), true);
    }

    pub fn table(&mut self, rows: &[Vec<String>]) {
        let width = rows.iter().map(Vec::len).max().unwrap_or(0);
        let mut lines: Vec<String> = rows.iter().map(|row| table_row(row, width)).collect();
        if width > 0 {
            lines.insert(1, format!("|{}", " --- |".repeat(width)));
            self.paragraph(&lines.join("\n"));
        }
    }

    fn push(&mut self, text: &str, is_item: bool) {
        if text.trim().is_empty() {
            return;
        }
        let continues_list = is_item && self.is_in_list;
        if !self.text.is_empty() && !continues_list {
            self.text.push('\n');
        }
        self.text.push_str(text.trim_end());
        self.text.push('\n');
        self.is_in_list = is_item;
    }

    pub fn finish(self) -> String {
        self.text
    }
}

fn table_row(cells: &[String], width: usize) -> String {
    let cell = |index| {
        let text = cells.get(index).map_or("", |text: &String| text.trim());
        format!(" {} |", text.replace('|', "\\|").replace("\n\n", "\n").replace('\n', "<br>"))
    };
    format!("|{}", (0..width).map(cell).collect::<String>())
}

/// The formatting that changes what text means.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    pub script: Script,
    pub is_struck: bool,
}

#[derive(Clone, Copy, Default)]
pub enum Script {
    #[default]
    Level,
    Raised,
    Lowered,
}

impl Mark {
    pub fn struck(is_struck: bool) -> Self {
        Self { is_struck, ..Self::default() }
    }
}

/// Appends a run of text, as one with the run before it if they have the same mark.
pub fn push_run(line: &mut String, text: &str, mark: Mark) {
    let words = text.trim();
    if !mark.is_struck || words.is_empty() {
        return push_script(line, text, mark.script);
    }
    // Markdown wants the spaces outside the tildes.
    let (start, end) = (text.len() - text.trim_start().len(), text.trim_end().len());
    line.push_str(&text[..start]);
    match line.trim_end_matches(' ').strip_suffix("~~").map(str::len) {
        Some(close) => line.replace_range(close..close + 2, ""),
        None => line.push_str("~~"),
    }
    push_script(line, words, mark.script);
    line.push_str("~~");
    line.push_str(&text[end..]);
}

fn push_script(line: &mut String, text: &str, script: Script) {
    let (open, close) = match script {
        Script::Raised if !text.trim().is_empty() => ("<sup>", "</sup>"),
        Script::Lowered if !text.trim().is_empty() => ("<sub>", "</sub>"),
        _ => return line.push_str(text),
    };
    match line.strip_suffix(close) {
        Some(start) => line.truncate(start.len()),
        None => line.push_str(open),
    }
    line.push_str(text);
    line.push_str(close);
}

pub fn link(text: &str, address: Option<&str>) -> String {
    match address {
        Some(address) if address != text && !text.trim().is_empty() => {
            format!("[{text}]({address})")
        }
        _ => text.to_owned(),
    }
}

/// Counts the things in a document that are not text.
#[derive(Default)]
pub struct Unread(BTreeMap<&'static str, usize>);

impl Unread {
    /// Returns what stands in the text for the thing.
    pub fn add(&mut self, kind: &'static str, description: Option<&str>) -> String {
        *self.0.entry(kind).or_default() += 1;
        match description.map(str::trim).filter(|text| !text.is_empty()) {
            Some(text) => format!("[{kind}: {}]", text.replace('\n', " ")),
            None => format!("[{kind}]"),
        }
    }

    pub fn note(&self) -> Option<String> {
        let kinds: Vec<_> = self.0.iter().map(|(kind, count)| counted(*count, kind)).collect();
        (!kinds.is_empty()).then(|| format!("not shown: {}", kinds.join(", ")))
    }
}

/// The number of a list item, as `1`, `a`, `A`, `i` or `I` would be followed.
pub fn numeral(number: usize, first: char) -> String {
    const ROMAN: [(usize, &str); 13] = [
        (1000, "m"),
        (900, "cm"),
        (500, "d"),
        (400, "cd"),
        (100, "c"),
        (90, "xc"),
        (50, "l"),
        (40, "xl"),
        (10, "x"),
        (9, "ix"),
        (5, "v"),
        (4, "iv"),
        (1, "i"),
    ];
    let text = match first.to_ascii_lowercase() {
        _ if !(1..4000).contains(&number) => number.to_string(),
        'a' => char::from(b'a' + ((number - 1) % 26) as u8).to_string().repeat(number.div_ceil(26)),
        'i' => {
            let mut left = number;
            let digits = ROMAN.map(|(value, digit)| {
                let count = left / value;
                left %= value;
                digit.repeat(count)
            });
            digits.concat()
        }
        _ => number.to_string(),
    };
    if first.is_ascii_uppercase() { text.to_uppercase() } else { text }
}
