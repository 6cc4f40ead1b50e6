use std::fmt::Write;

use icu_properties::{CodePointSetData, props::DefaultIgnorableCodePoint};

/// Spells out, as JSON does, each character that a model or tool would read but a person would not
/// see. For text that the user is asked to agree to.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_invisible(c) {
            for unit in c.encode_utf16(&mut [0; 2]) {
                let _ = write!(shown, "\\u{unit:04x}");
            }
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Controls, line separators, annotation marks and Unicode's default-ignorable code points.
pub fn is_invisible(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}' | '\u{2029}' | '\u{fff9}'..='\u{fffb}')
        || CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(c)
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_could_carry_hidden_data_is_spelled_out() {
        assert_eq!(super::visible("名a\u{fe01}\u{e0100}\n"), r"名a\ufe01\udb40\udd00\u000a");
    }
}
