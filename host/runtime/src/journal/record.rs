//! One line of a journal: `CRC KIND NUMBER JSON`.

use std::io::{self, Write};

use serde::Serialize;

pub(super) const MAGIC: &str = "paddock-journal";
pub(super) const FORMAT: u32 = 1;
const CHECKSUM_WIDTH: usize = "01234567 ".len();

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Its number is 0.
    Setup,
    /// Its number is the time.
    Input,
    /// Its number is the body's id.
    Body,
}

pub(super) struct Record<'a> {
    pub kind: Kind,
    pub number: u64,
    pub json: &'a str,
}

impl Kind {
    fn word(self) -> &'static str {
        match self {
            Self::Setup => "setup",
            Self::Input => "input",
            Self::Body => "body",
        }
    }
}

pub(super) fn encode(
    out: &mut Vec<u8>,
    kind: Kind,
    number: u64,
    value: &impl Serialize,
) -> io::Result<()> {
    let start = out.len();
    write!(out, "{:CHECKSUM_WIDTH$}{} {number} ", "", kind.word())?;
    serde_json::to_writer(&mut *out, value)?;
    let (mut checksum, rest) = out[start..].split_at_mut(CHECKSUM_WIDTH);
    write!(checksum, "{:08x}", crc32fast::hash(rest))?;
    out.push(b'\n');
    Ok(())
}

/// `None` unless `line` is whole, with its line feed, and matches its checksum.
pub(super) fn decode(line: &[u8]) -> Option<Record<'_>> {
    let line = str::from_utf8(line.strip_suffix(b"\n")?).ok()?;
    let (checksum, rest) = line.split_once(' ')?;
    if u32::from_str_radix(checksum, 16).ok()? != crc32fast::hash(rest.as_bytes()) {
        return None;
    }
    let (word, rest) = rest.split_once(' ')?;
    let (number, json) = rest.split_once(' ')?;
    let kind =
        [Kind::Setup, Kind::Input, Kind::Body].into_iter().find(|kind| kind.word() == word)?;
    Some(Record { kind, number: number.parse().ok()?, json })
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_text_is_one_line_that_reads_back_only_when_whole(
            text in ".*\n?.*", number: u64, cut: prop::sample::Index,
        ) {
            let mut line = Vec::new();
            encode(&mut line, Kind::Body, number, &text).unwrap();
            prop_assert_eq!(line.iter().filter(|byte| **byte == b'\n').count(), 1);
            let record = decode(&line).unwrap();
            prop_assert_eq!((record.kind, record.number), (Kind::Body, number));
            prop_assert_eq!(serde_json::from_str::<String>(record.json).unwrap(), text);

            let at = cut.index(line.len());
            prop_assert!(decode(&line[..at]).is_none());
            line[at] ^= 1;
            prop_assert!(decode(&line).is_none());
        }
    }
}
