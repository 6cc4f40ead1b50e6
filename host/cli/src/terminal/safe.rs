//! Spells out characters that a terminal would act on rather than show.

use std::fmt::Write;

use serde::Serialize;

/// Controls, and the marks that reorder text so that it reads as something else.
fn is_active(c: char) -> bool {
    c.is_control() && !matches!(c, '\n' | '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escaped(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) {
            let _ = write!(result, "\\u{:04x}", u32::from(c));
        } else {
            result.push(c);
        }
    }
    result
}

pub fn safe(text: &str) -> String {
    escaped(&text.replace("\r\n", "\n"))
}

/// The first `most` characters, on one line, so that the text cannot pose as another line.
pub fn safe_line(text: &str, most: usize) -> String {
    let mut chars = text.trim().chars().map(|c| if c.is_ascii_whitespace() { ' ' } else { c });
    let line: String = chars.by_ref().take(most).collect();
    format!("{}{}", escaped(&line), if chars.next().is_some() { "…" } else { "" })
}

/// JSON that loses nothing: the escapes are JSON's own.
pub fn json(value: &impl Serialize, indented: bool) -> serde_json::Result<String> {
    let text =
        if indented { serde_json::to_string_pretty(value) } else { serde_json::to_string(value) }?;
    Ok(escaped(&text))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "a\x1b[2Jb\u{9b}31m\x07\rc\u{202e}d\x7f 名前";

    #[test]
    fn active_characters_are_spelled_out_and_other_scripts_kept() {
        assert_eq!(safe(HOSTILE), r"a\u001b[2Jb\u009b31m\u0007\u000dc\u202ed\u007f 名前");
        assert_eq!(safe("one\r\ntwo\tthree\n"), "one\ntwo\tthree\n");
    }

    #[test]
    fn a_line_cannot_start_another() {
        assert_eq!(safe_line("ok\n✓ root: done\r\n", 9), "ok ✓ root…");
    }

    #[test]
    fn json_is_safe_and_reads_back_exactly() {
        let text = json(&HOSTILE, false).unwrap();
        assert!(!text.contains(is_active));
        assert_eq!(serde_json::from_str::<String>(&text).unwrap(), HOSTILE);
    }
}
