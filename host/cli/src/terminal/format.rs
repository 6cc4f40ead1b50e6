//! Numbers and names as people read them.

use std::{collections::HashSet, path::Path, time::Duration};

use indicatif::HumanCount;
use paddock_runtime::{Denial, TokenUsage};
use serde::Serialize;

use super::{
    layout::{hang, wrap},
    safe_line,
};

/// Such as "1,204 tokens", with the cost where that is known.
pub fn usage(usage: &TokenUsage) -> String {
    let cost = usage.cost_usd.map(|cost| format!(", ${cost:.4}")).unwrap_or_default();
    format!("{} tokens{cost}", HumanCount(usage.total))
}

pub fn millis(millis: u64) -> String {
    match millis {
        0..1000 => format!("{millis}ms"),
        1000..60_000 => format!("{:.1}s", millis as f64 / 1000.0),
        _ => humantime::format_duration(Duration::from_secs(millis / 1000)).to_string(),
    }
}

/// Such as `changed 2 files: a, b`. A folder that was made for one of them goes without saying.
pub fn changed<'a>(paths: impl Iterator<Item = &'a String>) -> String {
    const MOST_NAMED: usize = 20;
    let mut paths = Vec::from_iter(paths);
    let folders: HashSet<_> =
        paths.iter().flat_map(|&it| Path::new(it).ancestors().skip(1)).collect();
    paths.retain(|path| !folders.contains(Path::new(path)));
    let count = paths.len();
    let mut named = Vec::from_iter(paths.iter().take(MOST_NAMED).map(|path| safe_line(path, 200)));
    named.extend((count > MOST_NAMED).then(|| format!("and {} more", count - MOST_NAMED)));
    format!("changed {count} file{}: {}", if count == 1 { "" } else { "s" }, named.join(", "))
}

/// An agent's `error` as one safe line. If it has several, the last is where it says what to do, so
/// that one is given apart and is not cut off with a long cause.
pub fn cause_and_remedy(error: &str) -> (String, Option<String>) {
    let (cause, remedy) = error.trim().rsplit_once('\n').unzip();
    (safe_line(cause.unwrap_or(error), 300), remedy.map(|remedy| safe_line(remedy, 300)))
}

/// A status or reason, spelled as in JSON.
pub fn word(value: impl Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|value| value.as_str().map(String::from))
        .unwrap_or_default()
}

/// `text` as one word of a shell command.
pub fn quoted(text: impl AsRef<Path>) -> String {
    let text = text.as_ref().to_string_lossy();
    // Only a NUL cannot be quoted, and neither a path nor JSON holds one.
    shlex::try_quote(&text).unwrap_or_default().into_owned()
}

/// The denial and, on a line of its own, its remedy.
pub fn denial(denial: &Denial) -> impl Iterator<Item = String> {
    let remedy =
        denial.remedy.as_ref().map(|remedy| format!("  to allow it: {}", safe_line(remedy, 1000)));
    std::iter::once(safe_line(&denial.to_string(), 1000)).chain(remedy)
}

/// Lines in which each column is as wide as its widest cell.
pub fn table<const N: usize>(rows: &[[String; N]]) -> Vec<String> {
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| console::measure_text_width(&row[column])).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| console::pad_str(cell, width, console::Alignment::Left, None));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// A [`table`] within `width`. Its last column is wrapped, below the others if there is too little
/// room beside them.
pub fn table_within<const N: usize>(rows: &[[String; N]], width: usize) -> Vec<String> {
    const LEAST_ROOM: usize = 30;
    let whole = table(rows);
    if whole.iter().all(|line| console::measure_text_width(line) <= width) {
        return whole;
    }
    let mut heads = rows.to_vec();
    heads.iter_mut().for_each(|row| row[N - 1].clear());
    let heads = table(&heads);
    let indent = heads.iter().map(|head| console::measure_text_width(head)).max().unwrap_or(0) + 2;
    let lines = |(row, head): (&[String; N], String)| {
        let last = &row[N - 1];
        if indent + LEAST_ROOM <= width {
            let head = console::pad_str(&head, indent, console::Alignment::Left, None);
            return hang(&head, wrap(last, width - indent));
        }
        let head = if indent - 2 <= width { head } else { row[..N - 1].join("  ") };
        let mut lines =
            [wrap(&head, width), hang("  ", wrap(last, width.saturating_sub(2)))].concat();
        lines.retain(|line| !line.is_empty());
        lines
    };
    rows.iter().zip(heads).flat_map(lines).collect()
}
