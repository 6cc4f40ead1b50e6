//! Lists a zip or tar archive, or takes one file out of it.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{Cursor, Read, Write};

use documents_client::{Document, LARGEST_FILE};
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::unpack::{self, damaged};
use crate::{Result, units};

const ARCHIVE: &str = "the archive";

pub enum Opened {
    Listing(Document),
    Member(Vec<u8>),
}

pub struct Zip<'a> {
    pub bytes: &'a [u8],
    archive: ZipArchive<Cursor<&'a [u8]>>,
}

impl<'a> Zip<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        let archive = ZipArchive::new(Cursor::new(bytes));
        Ok(Self { bytes, archive: archive.map_err(|error| damaged("it", error))? })
    }

    pub fn names(&self) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
        self.archive.file_names().flatten()
    }

    pub fn has(&self, name: &str) -> bool {
        self.index(name).is_some()
    }

    /// The parts of an office document are named without regard to case or the kind of slash.
    fn index(&self, name: &str) -> Option<usize> {
        self.archive.index_for_name(name).or_else(|| {
            self.archive.file_names().position(|other| {
                other.is_ok_and(|other| other.replace('\\', "/").eq_ignore_ascii_case(name))
            })
        })
    }

    pub fn member(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        let Some(index) = self.index(name) else { return Ok(None) };
        let file = self.archive.by_index(index).map_err(|error| unreadable(name, error))?;
        if file.size() > LARGEST_FILE {
            return Err(unpack::too_large(name, LARGEST_FILE));
        }
        unpack::to_vec(file, name).map(Some)
    }

    /// A member of any size, to read a piece at a time.
    pub fn stream(&mut self, name: &str) -> Result<Option<impl Read>> {
        let Some(index) = self.index(name) else { return Ok(None) };
        self.archive.by_index(index).map(Some).map_err(|error| unreadable(name, error))
    }

    /// Checks that the members are whole and not too large, for a library that would not.
    pub fn check_members(&mut self) -> Result<()> {
        let limit = unpack::streaming_limit(self.bytes.len());
        let mut total = 0;
        for index in 0..self.archive.len() {
            let file = self.archive.by_index(index).map_err(|error| unreadable("it", error))?;
            // The zip library refuses a member that is larger than it states.
            total = file.size().saturating_add(total);
            if total > limit {
                return Err(unpack::too_large("it", limit));
            }
            unpack::measure(file, limit, "it")?;
        }
        Ok(())
    }

    /// A copy with the XML members that `rewrite` changes, or `None` if it changes none.
    pub fn rewritten(&mut self, rewrite: fn(&[u8]) -> Option<String>) -> Result<Option<Vec<u8>>> {
        // Larger ones are only ever streamed.
        const LARGEST_REWRITTEN: u64 = 16_000_000;
        let broken = |error| unreadable("it", error);
        let mut changed = BTreeMap::new();
        for index in 0..self.archive.len() {
            let file = self.archive.by_index(index).map_err(broken)?;
            let name = file.name().map_err(broken)?.into_owned();
            if file.size() <= LARGEST_REWRITTEN
                && (name.ends_with(".xml") || name.ends_with(".rels"))
            {
                changed
                    .extend(rewrite(&unpack::to_vec(file, &name)?).map(|xml| (index, (name, xml))));
            }
        }
        if changed.is_empty() {
            return Ok(None);
        }
        let mut copy = ZipWriter::new(Cursor::new(Vec::new()));
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        for index in 0..self.archive.len() {
            if let Some((name, xml)) = changed.remove(&index) {
                copy.start_file(name, stored).map_err(broken)?;
                copy.write_all(xml.as_bytes()).map_err(|error| broken(error.into()))?;
            } else {
                copy.raw_copy_file(self.archive.by_index_raw(index).map_err(broken)?)
                    .map_err(broken)?;
            }
        }
        Ok(Some(copy.finish().map_err(broken)?.into_inner()))
    }

    pub fn open(&mut self, part: Option<&str>) -> Result<Opened> {
        if let Some(name) = part {
            let member = if name.ends_with('/') { None } else { self.member(name)? };
            return member.map(Opened::Member).ok_or_else(|| no_member(name));
        }
        let mut listing = Listing::default();
        for index in 0..self.archive.len() {
            let entry = self.archive.by_index_data(index).map_err(|e| damaged(ARCHIVE, e))?;
            let name = entry.name().map_err(|error| damaged(ARCHIVE, error))?;
            let detail = match () {
                () if entry.is_dir() => "folder".to_owned(),
                () if entry.is_symlink() => "link".to_owned(),
                () if entry.encrypted() => format!("{} bytes, encrypted", entry.size()),
                () => format!("{} bytes", entry.size()),
            };
            listing.add(&name, &detail);
        }
        Ok(listing.finish())
    }
}

fn unreadable(name: &str, error: ZipError) -> String {
    match error {
        ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => {
            format!("{name} is encrypted, and needs a password")
        }
        ZipError::Io(_) | ZipError::InvalidArchive(_) => damaged(name, error),
        _ => format!("{name} cannot be unpacked ({error})"),
    }
}

pub fn open_tar(reader: impl Read, part: Option<&str>) -> Result<Opened> {
    let broken = |error| damaged(ARCHIVE, error);
    let mut listing = Listing::default();
    let mut member = None;
    for entry in tar::Archive::new(reader).entries().map_err(broken)? {
        let entry = entry.map_err(broken)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let kind = entry.header().entry_type();
        let detail = match entry.link_name_bytes() {
            _ if kind.is_pax_global_extensions() => continue,
            Some(target) => format!("link to {:?}", String::from_utf8_lossy(&target)),
            None if kind.is_dir() => "folder".to_owned(),
            None => {
                // Of two entries with one name, unpacking leaves the later.
                let size = entry.size();
                if part.is_some_and(|part| same_path(part, &name)) {
                    member = Some(unpack::to_vec(entry, &name)?);
                }
                format!("{size} bytes")
            }
        };
        listing.add(&name, &detail);
    }
    match part {
        Some(name) => member.map(Opened::Member).ok_or_else(|| no_member(name)),
        None => Ok(listing.finish()),
    }
}

fn same_path(a: &str, b: &str) -> bool {
    a.trim_start_matches("./") == b.trim_start_matches("./")
}

fn no_member(name: &str) -> String {
    format!("the archive holds no file {name:?}; leave out part to list it")
}

#[derive(Default)]
struct Listing {
    text: String,
    entries: usize,
}

impl Listing {
    fn add(&mut self, name: &str, detail: &str) {
        self.entries += 1;
        // A line break in a name must not look like another entry.
        let _ = if name.contains(char::is_control) {
            writeln!(self.text, "{name:?}\t{detail}")
        } else {
            writeln!(self.text, "{name}\t{detail}")
        };
    }

    fn finish(self) -> Opened {
        let note = format!(
            "an archive of {}, which are listed and not read; give a path as part to read one",
            units::counted(self.entries, "item")
        );
        Opened::Listing(Document {
            text: self.text,
            notes: vec![note],
            is_listing: true,
            ..Document::default()
        })
    }
}
