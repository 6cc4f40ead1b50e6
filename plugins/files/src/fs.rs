//! Files through `wasi:filesystem` directly. `std::fs` would add a host call for every folder
//! entry and several for every file, which is most of the cost of a search.

use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::sync::LazyLock;

use wasip2::filesystem::preopens;
pub use wasip2::filesystem::types::DescriptorType as Kind;
use wasip2::filesystem::types::{
    Descriptor, DescriptorFlags, DirectoryEntry, ErrorCode, OpenFlags, PathFlags,
};

const FOLLOW: PathFlags = PathFlags::SYMLINK_FOLLOW;

/// Enough to tell what a file is. A search fetches more at first, but judges by no more than this.
pub const FIRST_READ: u64 = 16 * 1024;
const LATER_READS: u64 = 64 * 1024;
const READ_AHEAD: u64 = 256 * 1024;

static WORKSPACE: LazyLock<Option<Descriptor>> =
    LazyLock::new(|| preopens::get_directories().into_iter().next().map(|(folder, _)| folder));

fn at<T>(operation: impl FnOnce(&Descriptor) -> Result<T, ErrorCode>) -> io::Result<T> {
    WORKSPACE.as_ref().ok_or(ErrorCode::Access).and_then(operation).map_err(describe)
}

fn describe(code: ErrorCode) -> io::Error {
    let (kind, text) = match code {
        ErrorCode::NoEntry => (ErrorKind::NotFound, "no such file or folder"),
        ErrorCode::Access | ErrorCode::NotPermitted | ErrorCode::ReadOnly => {
            (ErrorKind::PermissionDenied, "not permitted")
        }
        ErrorCode::Exist => (ErrorKind::AlreadyExists, "it already exists"),
        ErrorCode::IsDirectory => (ErrorKind::IsADirectory, "it is a folder"),
        ErrorCode::NotDirectory => {
            (ErrorKind::NotADirectory, "not a folder; read_file reads a file")
        }
        ErrorCode::NotEmpty => (ErrorKind::DirectoryNotEmpty, "the folder is not empty"),
        other => (ErrorKind::Other, other.message().trim_end_matches('.')),
    };
    io::Error::new(kind, text)
}

/// A path as the model spelled it, less any `.` parts. The workspace is the empty path.
#[derive(Clone, PartialEq)]
pub struct FilePath(String);

impl FilePath {
    pub fn new(path: &str) -> Self {
        let top = Self(if path.starts_with('/') { "/" } else { "" }.to_owned());
        let names = path.split('/').filter(|name| !matches!(*name, "" | "."));
        top.join(&names.collect::<Vec<_>>().join("/"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn join(&self, name: &str) -> Self {
        let slash = if matches!(self.as_str(), "" | "/") { "" } else { "/" };
        Self([&self.0, slash, name].concat())
    }

    /// The part of the path below `folder`, one of its ancestors.
    pub fn below(&self, folder: &Self) -> &str {
        self.0.get(folder.0.len()..).unwrap_or("").trim_start_matches('/')
    }

    pub fn is_below(&self, folder: &Self) -> bool {
        self.0.starts_with(folder.join("").as_str()) && self.top() == folder.top() && self != folder
    }

    /// The folder that the path starts from: `/` or the workspace.
    pub fn top(&self) -> Self {
        Self::new(if self.0.starts_with('/') { "/" } else { "" })
    }

    pub fn name(&self) -> Option<&str> {
        self.0.rsplit('/').next().filter(|name| !matches!(*name, "" | ".."))
    }

    pub fn parent(&self) -> Option<Self> {
        match self.0.rsplit_once('/').unwrap_or(("", &self.0)) {
            (_, "" | "..") => None,
            ("", _) if self.0.starts_with('/') => None,
            (parent, _) => Some(Self(parent.to_owned())),
        }
    }

    /// The sandbox takes a leading `/` strictly as the host's and `./` as the workspace. With
    /// neither it has to guess: in a workspace at `/app`, `app/main.py` could be either.
    fn for_host(&self) -> String {
        [if self.0.starts_with('/') { "" } else { "./" }, &self.0].concat()
    }

    /// What is there, following a symbolic link.
    pub fn kind(&self) -> io::Result<Kind> {
        at(|root| root.stat_at(FOLLOW, &self.for_host())).map(|stat| stat.type_)
    }

    /// What is there, if anything, without following a symbolic link.
    pub fn own_kind(&self) -> io::Result<Option<Kind>> {
        at(|root| match root.stat_at(PathFlags::empty(), &self.for_host()) {
            Err(ErrorCode::NoEntry) => Ok(None),
            stat => stat.map(|stat| Some(stat.type_)),
        })
    }

    fn open_with(&self, how: OpenFlags, access: DescriptorFlags) -> io::Result<File> {
        let descriptor = at(|root| root.open_at(FOLLOW, &self.for_host(), how, access))?;
        Ok(File { descriptor, position: 0, chunk: Vec::new(), consumed: 0, at_end: false })
    }

    pub fn open(&self) -> io::Result<File> {
        self.open_with(OpenFlags::empty(), DescriptorFlags::READ)
    }

    /// Opens a file to look at before it is changed. If that is not allowed, the user is told of a
    /// refused write and not of a refused read.
    pub fn open_to_change(&self) -> io::Result<File> {
        self.open_with(OpenFlags::empty(), DescriptorFlags::READ | DescriptorFlags::WRITE)
    }

    /// Empties the file rather than replacing it, so that it keeps its mode.
    pub fn create(&self) -> io::Result<File> {
        self.open_with(OpenFlags::CREATE | OpenFlags::TRUNCATE, DescriptorFlags::WRITE)
    }

    pub fn open_folder(&self) -> io::Result<File> {
        self.open_with(OpenFlags::DIRECTORY, DescriptorFlags::READ)
    }

    /// At most `limit` entries, which are any of them.
    pub fn list(&self, limit: usize) -> io::Result<Listing> {
        self.open_folder()?.entries(limit)
    }

    pub fn make_folder(&self) -> io::Result<()> {
        at(|root| root.create_directory_at(&self.for_host()))
    }

    pub fn remove_folder(&self) -> io::Result<()> {
        at(|root| root.remove_directory_at(&self.for_host()))
    }

    pub fn remove_file(&self) -> io::Result<()> {
        at(|root| root.unlink_file_at(&self.for_host()))
    }

    pub fn rename(&self, to: &Self) -> io::Result<()> {
        at(|root| root.rename_at(&self.for_host(), root, &to.for_host()))
    }
}

impl std::fmt::Display for FilePath {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.as_str() {
            "" => formatter.write_str("."),
            // A line break in a name must not pass for a further line of a listing.
            path if path.contains(char::is_control) => write!(formatter, "{path:?}"),
            path => formatter.write_str(path),
        }
    }
}

#[derive(Default)]
pub struct Listing {
    /// Sorted by name.
    pub entries: Vec<DirectoryEntry>,
    /// Entries that cannot be opened. Their names have U+FFFD for the bytes that are not UTF-8.
    pub not_utf8: Vec<DirectoryEntry>,
}

impl Listing {
    pub fn has(&self, name: &str) -> bool {
        self.entries.binary_search_by(|entry| entry.name.as_str().cmp(name)).is_ok()
    }
}

/// An open file or folder. A write goes on from the end of what was fetched or written last.
pub struct File {
    descriptor: Descriptor,
    position: u64,
    chunk: Vec<u8>,
    consumed: usize,
    at_end: bool,
}

impl File {
    pub fn size(&self) -> io::Result<u64> {
        self.descriptor.stat().map(|stat| stat.size).map_err(describe)
    }

    /// Seconds and nanoseconds.
    pub fn modified(&self) -> io::Result<Option<(u64, u32)>> {
        let time = self.descriptor.stat().map_err(describe)?.data_modification_timestamp;
        Ok(time.map(|time| (time.seconds, time.nanoseconds)))
    }

    /// At most `limit` entries of a folder.
    pub fn entries(&self, limit: usize) -> io::Result<Listing> {
        let stream = self.descriptor.read_directory().map_err(describe)?;
        let up_to_end = |limit| {
            let entries = std::iter::from_fn(|| stream.read_directory_entry().transpose());
            let mut entries =
                entries.take(limit).collect::<Result<Vec<_>, _>>().map_err(describe)?;
            entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
            io::Result::Ok(entries)
        };
        let entries = up_to_end(limit)?;
        // The sandbox gives these to a program that reads on after the end.
        let not_utf8 = up_to_end(limit - entries.len())?;
        Ok(Listing { entries, not_utf8 })
    }

    /// All of the file, if the first read got that.
    pub fn whole(&self) -> Option<&[u8]> {
        (self.at_end && self.holds_start()).then_some(&self.chunk)
    }

    /// Makes the first read a large one, so that most files come [`whole`](Self::whole).
    pub fn read_ahead(&mut self) -> io::Result<()> {
        self.fetch(READ_AHEAD)
    }

    fn fetch(&mut self, length: u64) -> io::Result<()> {
        // The host hands over a new list each time; this lets it reuse the old one's memory.
        (self.chunk, self.consumed) = (Vec::new(), 0);
        (self.chunk, self.at_end) =
            self.descriptor.read(length, self.position).map_err(describe)?;
        self.position += self.chunk.len() as u64;
        Ok(())
    }

    pub fn rewind(&mut self) {
        if !self.holds_start() {
            self.seek(0);
        }
        self.consumed = 0;
    }

    pub fn seek(&mut self, position: u64) {
        (self.position, self.chunk, self.consumed, self.at_end) = (position, Vec::new(), 0, false);
    }

    fn holds_start(&self) -> bool {
        self.position == self.chunk.len() as u64
    }
}

impl BufRead for File {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.consumed == self.chunk.len() && !self.at_end {
            self.fetch(if self.position == 0 { FIRST_READ } else { LATER_READS })?;
        }
        Ok(&self.chunk[self.consumed..])
    }

    fn consume(&mut self, amount: usize) {
        self.consumed += amount;
    }
}

impl Read for File {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let amount = self.fill_buf()?.read(buffer)?;
        self.consume(amount);
        Ok(amount)
    }
}

impl Write for File {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let part = &bytes[..bytes.len().min(1 << 20)];
        let written = self.descriptor.write(part, self.position).unwrap_or_else(|code| {
            // The file is half written. The sandbox drops that after a crash, not after an error.
            eprintln!("cannot write: {}", describe(code));
            std::process::abort()
        });
        self.position += written;
        Ok(written as usize)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
