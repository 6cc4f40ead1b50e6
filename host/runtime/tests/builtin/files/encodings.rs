//! Text that is not plain UTF-8, through every tool.

use serde_json::json;

use super::{edit::edit, pages, utf16};
use crate::harness::{Project, assert_fails};

const WESTERN: &[u8] = b"Le caf\xE9 co\xFBte 3 EUR, d\xE9j\xE0 pay\xE9.\r\n";
/// "これは表示のテストです C:\tmp". The second byte of 表 is that of a backslash.
const SHIFT_JIS: &[u8] =
    b"\x82\xB1\x82\xEA\x82\xCD\x95\x5C\x8E\xA6\x82\xCC\x83\x65\x83\x58\x83\x67\x82\xC5\x82\xB7 C:\\tmp\n";

fn read(content: impl AsRef<[u8]>) -> String {
    Project::new().with("a", content).tool("read_file", json!({"path": "a"})).unwrap()
}

/// The file after a write. One that fails must leave the file as it was.
fn write(old: impl AsRef<[u8]>, content: &str) -> Result<Vec<u8>, String> {
    let project = Project::new().with("a", &old);
    let result = project.tool("write_file", json!({"path": "a", "content": content}));
    assert!(result.is_ok() || project.bytes("a") == old.as_ref());
    result.map(|_| project.bytes("a"))
}

#[test]
fn a_legacy_encoding_is_decoded_and_named() {
    assert_eq!(
        read(WESTERN),
        "Le café coûte 3 EUR, déjà payé.\r\n\n[not UTF-8; read as windows-1252]"
    );
    assert_eq!(read(SHIFT_JIS), "これは表示のテストです C:\\tmp\n\n[not UTF-8; read as Shift_JIS]");
}

#[test]
fn a_short_western_text_is_read_as_western() {
    for (bytes, text) in [
        (&b"\xA35"[..], "£5"),
        (b"cost: \xA35 or \xA37.50", "cost: £5 or £7.50"),
        (b"5\xA0\x80", "5\u{A0}€"),
        (b"\xA9Acme", "©Acme"),
        (b"\xA9 2024", "© 2024"),
        (b"20\xB0C", "20°C"),
        (b"3 m\xB3", "3 m³"),
        (b"\xBD cup", "½ cup"),
        (b"Caf\xE9 \xA35", "Café £5"),
        (b"cr\xE8me", "crème"),
        (b"na\xEFve", "naïve"),
        (b"\xABoui\xBB", "«oui»"),
        (b"\xA1Hola!", "¡Hola!"),
    ] {
        assert_eq!(read([bytes, b"\n"].concat()).lines().next(), Some(text));
    }
}

#[test]
fn a_short_text_in_another_alphabet_is_not_read_as_western() {
    for (bytes, text) in [
        (&b"\xA3\xF3d\x9F"[..], "Łódź"),
        (b"by\xB3 ma\xB3y", "był mały"),
        (b"5 z\xB3", "5 zł"),
        (b"\xA3. Nowak", "Ł. Nowak"),
        (b"P\xF8\xEDli\xB9 \xBElu\xBBou\xE8k\xFD k\xF9\xF2", "Příliš žluťoučký kůň"),
        (b"\xD6\xE5\xED\xE0 5 \xF0\xF3\xE1\xEB\xE5\xE9, 20\xB0C", "Цена 5 рублей, 20°C"),
        (b"\xF0\xD2\xC9\xD7\xC5\xD4, \xCD\xC9\xD2", "Привет, мир"),
        (b"\xA5\xD5\xA5\xA1\xA5\xA4\xA5\xEB\xA4\xCB\xC0\xDC\xC2\xB3\xA4\xB7\xA4\xC6\xA4\xA4\xA4\xDE\xA4\xB9", "ファイルに接続しています"),
    ] {
        assert_eq!(read([bytes, b"\n"].concat()).lines().next(), Some(text));
    }
}

#[test]
fn a_late_stray_byte_or_a_cut_last_letter_does_not_garble_utf8() {
    let start = "déjà vu\n".repeat(500);
    let damaged = [start.as_bytes(), b"\xFF end"].concat();
    assert!(read(&damaged).contains("déjà vu\n\u{FFFD} end\n[bytes that are no character"));
    assert_eq!(
        edit(&damaged, "end", "€", false).unwrap(),
        [start.as_bytes(), b"\xFF", " €".as_bytes()].concat()
    );
    assert!(write(&damaged, "déjà \u{FFFD} END").unwrap_err().contains("would be lost"));
    assert_eq!(write(&damaged, "é").unwrap(), "é".as_bytes());
    assert!(read(&"déjà".as_bytes()[..5]).starts_with("déj\u{FFFD}\n"));
}

#[test]
fn a_file_that_is_partly_utf8_takes_only_ascii_and_loses_nothing() {
    let early_stray = ["déjà ".as_bytes(), WESTERN].concat();
    assert!(read(&early_stray).ends_with("[not UTF-8; read as windows-1252]"));
    // Its last byte may be a legacy letter, or the start of one in UTF-8.
    for content in [&early_stray[..], b"Le caf\xE9"] {
        assert!(edit(content, "Le", "€", false).unwrap_err().contains("partly UTF-8"));
        assert!(write(content, "€").unwrap_err().contains("partly UTF-8"));
        let edited = edit(content, "Le", "Un", false).unwrap();
        assert_eq!(edit(edited, "Un", "Le", false).unwrap(), content);
    }
}

#[test]
fn a_file_too_short_to_judge_takes_only_its_own_letters() {
    // 円 in Shift_JIS, and £ in windows-1252.
    for content in [&b"cost: 5\x89\x7E\n"[..], b"cost: \xA35\n"] {
        assert!(edit(content, "cost", "coût", false).is_err());
        assert!(edit(content, "cost", "é", false).unwrap_err().contains("too few letters"));
        let shown = read(content).lines().next().unwrap().to_owned();
        let line = content.strip_suffix(b"\n").unwrap();
        assert_eq!(write(content, &shown.repeat(2)).unwrap(), line.repeat(2));
    }
}

#[test]
fn a_legacy_letter_far_into_a_line_is_seen() {
    assert!(read([&b"x ".repeat(5000), WESTERN].concat()).contains("Le café"));
}

#[test]
fn a_legacy_letter_far_into_a_file_decides_for_every_tool() {
    let content = ["plain line\n".repeat(20_000).as_bytes(), WESTERN].concat();
    let project = Project::new().with("a", &content);
    let last = project.tool("read_file", json!({"path": "a", "start_line": 20_001})).unwrap();
    assert!(last.starts_with("Le café"), "{last}");
    let found = project.tool("search_files", json!({"pattern": "café", "path": "."})).unwrap();
    assert!(found.starts_with("a:20001:Le café coûte 3 EUR, déjà payé.\n["), "{found}");
    assert!(edit(&content, "plain", "é", true).unwrap().starts_with(b"\xE9 line\n"));
    assert_eq!(write(&content, "é").unwrap(), b"\xE9");
}

#[test]
fn the_pieces_of_a_legacy_file_make_the_whole() {
    let line = &SHIFT_JIS[..SHIFT_JIS.len() - 1];
    let project = Project::new().with("a", [&line.repeat(1000), SHIFT_JIS].concat().repeat(2));
    let read = |arguments| {
        project
            .tool("read_file", arguments)
            .unwrap()
            .replace("\n[not UTF-8; read as Shift_JIS]", "")
    };
    let expected = ("これは表示のテストです C:\\tmp".repeat(1001) + "\n").repeat(2);
    assert!(pages(read, json!({"path": "a", "max_bytes": 7000})).concat() == expected);
}

#[test]
fn an_edit_writes_in_the_encoding_of_the_file() {
    let edited = edit(WESTERN, "EUR, déjà", "€,\ndéjà", false).unwrap();
    assert_eq!(edited, b"Le caf\xE9 co\xFBte 3 \x80,\r\nd\xE9j\xE0 pay\xE9.\r\n");
    let edited = edit(SHIFT_JIS, "\\", "/", true).unwrap();
    assert_eq!(edited, [&SHIFT_JIS[..SHIFT_JIS.len() - 5], b"/tmp\n"].concat());
}

#[test]
fn a_letter_that_the_encoding_lacks_is_refused() {
    let cause = "it is in windows-1252, which cannot hold `語` (U+8A9E)";
    assert!(edit(WESTERN, "EUR", "a 語", false).unwrap_err().contains(cause));
    assert!(write(WESTERN, "a 語").unwrap_err().contains(cause));
    // Shift_JIS has a byte for it, but that reads back as a backslash.
    assert!(edit(SHIFT_JIS, "tmp", "¥", false).unwrap_err().contains("cannot hold `¥`"));
}

#[test]
fn an_edit_that_would_change_bytes_elsewhere_is_refused() {
    // One of the two spellings of ≒.
    let content = [SHIFT_JIS, b"\x87\x90\n"].concat();
    assert!(edit(content, "tmp", "temp", false).unwrap_err().contains("would be lost"));
}

#[test]
fn a_file_that_is_written_again_keeps_its_form() {
    assert_eq!(write("\u{FEFF}old", "é").unwrap(), "\u{FEFF}é".as_bytes());
    assert_eq!(write("\u{FEFF}old", "\u{FEFF}é").unwrap(), "\u{FEFF}é".as_bytes());
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_eq!(write(utf16("old", bytes), "é 🐎").unwrap(), utf16("é 🐎", bytes));
    }
    assert_eq!(write(WESTERN, "café €").unwrap(), b"caf\xE9 \x80");
    assert_eq!(write(SHIFT_JIS, "表").unwrap(), b"\x95\x5C");
    assert_eq!(write("\u{FFFD} old", "\u{FFFD}").unwrap(), "\u{FFFD}".as_bytes());
}

#[test]
fn a_write_says_what_it_kept_and_that_it_changed_the_line_endings() {
    let project = Project::new().with("a", WESTERN);
    assert_eq!(
        project.tool("write_file", json!({"path": "a", "content": "é\n"})).unwrap(),
        "wrote 2 bytes to a, keeping it in windows-1252; this replaced all of its 33 bytes; \
         its lines ended in CRLF, and now end in LF"
    );
}

#[test]
fn appended_text_takes_the_form_of_the_file() {
    let little = |text| utf16(text, u16::to_le_bytes);
    let long = "x".repeat(100_000);
    for (old, new, is_joined) in [
        (WESTERN.to_vec(), [WESTERN, b"\x80\r\n"].concat(), false),
        (little("a\r\n"), little("a\r\n€\r\n"), false),
        (Vec::new(), "€\n".into(), false),
        (long.clone().into(), (long + "€\n").into(), true),
    ] {
        let project = Project::new().with("a", old);
        let reply =
            project.tool("write_file", json!({"path": "a", "content": "€\n", "append": true}));
        assert_eq!(reply.unwrap().contains("join its last line"), is_joined);
        assert!(project.bytes("a") == new);
    }
}

#[test]
fn text_whose_form_cannot_be_kept_is_not_replaced() {
    for old in [&b"\xFF\xFE\0\0a\0\0\0"[..], b"a\0b\0"] {
        assert_fails(write(old, "new").map(|_| String::new()), "delete it first");
    }
}

#[test]
fn a_search_finds_letters_and_not_bytes() {
    let project = Project::new().with("ja", SHIFT_JIS).with("fr", WESTERN);
    let note =
        "\n[not UTF-8, so searched in a guessed encoding: fr as windows-1252, ja as Shift_JIS]";
    let search = |pattern| {
        let found = project.tool("search_files", json!({"pattern": pattern, "path": "."})).unwrap();
        found.strip_suffix(note).unwrap_or_else(|| panic!("{found}")).to_owned()
    };
    assert_eq!(search("co.te"), "fr:1:Le café coûte 3 EUR, déjà payé.");
    assert_eq!(search("表示|tmp"), "ja:1:これは表示のテストです C:\\tmp");
    // The second byte of ス is that of an X.
    assert_eq!(search("X"), "[no matches]");
}
