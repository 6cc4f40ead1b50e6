//! How a text file is stored. Every tool asks here, so all of them agree.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use wide::u8x16;

use crate::block::{BLOCK, vectors};
use crate::fs::File;
use crate::lookalike;

const SAMPLE_BYTES: usize = 256 << 10;
/// With fewer bytes above 127, such as two Japanese characters, the detector is often wrong.
const ENOUGH_TO_GUESS: usize = 5;

#[derive(Clone, Copy)]
pub struct FileEncoding {
    encoding: &'static Encoding,
    /// The length of its byte order mark, or 0.
    pub mark: usize,
    doubt: Option<Doubt>,
}

/// Why a guessed encoding is not to be trusted with new letters.
#[derive(Clone, Copy)]
enum Doubt {
    /// Its first letter beyond ASCII speaks against the guess.
    PartlyUtf8,
    /// The bits are the bytes above 127 that it has. Those stay right whatever it is really in.
    FewLetters(u128),
}

impl FileEncoding {
    pub const UTF_8: Self = Self { encoding: UTF_8, mark: 0, doubt: None };

    /// Leaves `file` at its start.
    pub fn of(file: &mut File) -> io::Result<Self> {
        if let Some(marked) = Self::marked(file)? {
            return Ok(marked);
        }
        let guessed = match file.whole() {
            Some(bytes) => Self::guessed(bytes),
            None => Self::guessed(&sample(file)?),
        };
        file.rewind();
        Ok(guessed)
    }

    fn guessed(bytes: &[u8]) -> Self {
        let encoding = charset::guess(bytes);
        let rest = &bytes[Encoding::ascii_valid_up_to(bytes)..];
        let starts_as_utf8 = rest.is_empty() || Encoding::utf8_valid_up_to(rest) > 0;
        let is_mixed = if starts_as_utf8 { encoding.is_single_byte() } else { encoding == UTF_8 };
        let doubt = if is_mixed {
            Some(Doubt::PartlyUtf8)
        } else if encoding != UTF_8
            && high_bytes(rest).take(ENOUGH_TO_GUESS).count() < ENOUGH_TO_GUESS
        {
            Some(Doubt::FewLetters(high_bytes(rest).fold(0, |all, bit| all | bit)))
        } else {
            None
        };
        Self { encoding, mark: 0, doubt }
    }

    /// What a byte order mark says. Leaves `file` at its start.
    pub fn marked(file: &mut File) -> io::Result<Option<Self>> {
        file.rewind();
        Ok(Encoding::for_bom(file.fill_buf()?).map(|(encoding, mark)| Self {
            encoding,
            mark,
            doubt: None,
        }))
    }

    pub fn is_utf8(self) -> bool {
        self.encoding == UTF_8
    }

    /// Its name, if it was guessed and so may be wrong.
    pub fn guessed_name(self) -> Option<&'static str> {
        (self.mark == 0 && !self.is_utf8()).then(|| self.encoding.name())
    }

    /// What a tool that wrote in it adds to its reply.
    pub fn remark(self) -> String {
        match (self.is_utf8(), self.mark) {
            (true, 0) => String::new(),
            (true, _) => ", keeping its byte order mark".to_owned(),
            (false, _) => format!(", keeping it in {}", self.encoding.name()),
        }
    }

    /// The text as UTF-8, without its mark.
    pub fn reader(self, file: File) -> impl BufRead {
        let mut decoder = DecodeReaderBytesBuilder::new();
        BufReader::new(decoder.encoding(Some(self.encoding)).strip_bom(true).build(file))
    }

    /// The text with its mark, if encoding that gives `bytes` back.
    pub fn decode_exactly(self, bytes: &[u8]) -> io::Result<String> {
        let text = self.encoding.decode_without_bom_handling_and_without_replacement(bytes);
        text.filter(|text| self.to_bytes(text) == bytes).map(Cow::into_owned).ok_or_else(|| {
            let name = self.encoding.name();
            io::Error::other(format!("it has bytes that are not valid {name}, which would be lost"))
        })
    }

    /// Encodes text that is to be put into the file.
    pub fn encode_new(self, text: &str) -> io::Result<Cow<'_, [u8]>> {
        let cause = match self.doubt {
            Some(Doubt::PartlyUtf8) if !text.is_ascii() => {
                "it is partly UTF-8 and partly not, so only ASCII can be written to it safely"
            }
            Some(Doubt::FewLetters(own)) if !self.needs_only(own, text) => {
                "it is not UTF-8, and has too few letters to tell its encoding, so only ASCII and \
                 those letters can be written to it safely"
            }
            _ => return self.encode(text),
        };
        Err(io::Error::other(format!("{cause}. To replace it, delete it first.")))
    }

    fn needs_only(self, own_bytes: u128, text: &str) -> bool {
        self.encode(text).is_ok_and(|bytes| high_bytes(&bytes).all(|bit| own_bytes & bit != 0))
    }

    /// Fails if `text` has a character that would not read back the same.
    pub fn encode(self, text: &str) -> io::Result<Cow<'_, [u8]>> {
        let bytes = self.to_bytes(text);
        let reads_back =
            |bytes: &[u8], text: &str| self.encoding.decode_without_bom_handling(bytes).0 == text;
        let Some(name) = self.guessed_name().filter(|_| !reads_back(&bytes, text)) else {
            return Ok(bytes);
        };
        let mut letters = text.split_inclusive(|_| true);
        let lost = letters.find(|letter| !reads_back(&self.to_bytes(letter), letter));
        Err(io::Error::other(format!(
            "it is in {name}, which cannot hold {}. That encoding is a guess. If the file's letters \
             read right, you can change it to UTF-8: read it, delete it and write it again.",
            lookalike::describe_start(lost.unwrap_or(text))
        )))
    }

    fn to_bytes(self, text: &str) -> Cow<'_, [u8]> {
        // The library only decodes UTF-16.
        let unit = match self.encoding {
            encoding if encoding == UTF_16LE => u16::to_le_bytes,
            encoding if encoding == UTF_16BE => u16::to_be_bytes,
            encoding => return encoding.encode(text).0,
        };
        text.encode_utf16().flat_map(unit).collect()
    }
}

/// One bit for each byte above 127.
fn high_bytes(bytes: &[u8]) -> impl Iterator<Item = u128> {
    bytes.iter().filter_map(|byte| Some(1 << byte.checked_sub(128)?))
}

/// The first parts of a file that are not plain ASCII.
fn sample(file: &mut File) -> io::Result<Vec<u8>> {
    let mut sample: Vec<u8> = Vec::new();
    while let chunk @ [_, ..] = file.fill_buf()? {
        // A character's second byte may look like ASCII.
        if !is_ascii(chunk) || sample.last().is_some_and(|byte| !byte.is_ascii()) {
            sample.extend_from_slice(chunk);
        }
        let length = chunk.len();
        file.consume(length);
        if sample.len() >= SAMPLE_BYTES {
            // Ends between two characters: no encoding has a byte below `0` inside one.
            let end = sample.iter().rposition(|byte| *byte < b'0');
            sample.truncate(end.filter(|end| *end > SAMPLE_BYTES / 2).unwrap_or(sample.len()));
            break;
        }
    }
    Ok(sample)
}

/// Unlike the standard library's, this is compiled to vector instructions.
fn is_ascii(bytes: &[u8]) -> bool {
    bytes.iter().fold(0, |all, byte| all | byte).is_ascii()
}

/// Whether it is ASCII with no zero byte. Taking it in blocks spares about 6% of a search.
pub fn is_plain_ascii(bytes: &[u8]) -> bool {
    // A byte above 127 has the top bit set, and a zero byte gains it when one is subtracted.
    let is_plain = |block: &[u8; BLOCK]| {
        let top_bits = vectors(block).map(|lanes| lanes | (lanes - u8x16::splat(1)));
        top_bits.fold(u8x16::splat(0), |all, lanes| all | lanes).to_bitmask() == 0
    };
    let (blocks, rest) = bytes.as_chunks();
    blocks.iter().all(is_plain) && rest.iter().all(|byte| (1..128).contains(byte))
}

/// Whether it is UTF-8 with no zero byte.
pub fn is_plain_utf8(bytes: &[u8]) -> bool {
    Encoding::utf8_valid_up_to(bytes) == bytes.len() && memchr::memchr(0, bytes).is_none()
}

/// Passes a file on, and notices whether it may need decoding.
pub struct Utf8Check<'a> {
    file: &'a mut File,
    pub has_failed: bool,
    /// The start of a character that the last read split.
    split: Vec<u8>,
}

impl<'a> Utf8Check<'a> {
    pub fn new(file: &'a mut File) -> Self {
        Self { file, has_failed: false, split: Vec::new() }
    }
}

impl Read for Utf8Check<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        if !(self.has_failed || self.split.is_empty() && is_ascii(&buffer[..length])) {
            self.split.extend_from_slice(&buffer[..length]);
            self.split.drain(..Encoding::utf8_valid_up_to(&self.split));
            self.has_failed = length == 0 || self.split.len() >= char::MAX_LEN_UTF8;
        }
        Ok(length)
    }
}
