//! The content of staged files: in memory at first, and then in one unnamed temporary file.

use std::{
    fs::File,
    io,
    os::unix::fs::FileExt,
    sync::{Arc, Mutex},
};

use crate::{digest::ReadWith, error::About, locked};

const PAGE: usize = 64 << 10;
/// How much of one call's content stays in memory.
/// Saves 12% of a shell loop that appends to a file.
const IN_MEMORY: usize = 4 << 20;

/// The memory and the temporary file that one call's files share.
#[derive(Default)]
pub(crate) struct PagePool {
    in_memory: usize,
    file: Option<File>,
    /// Offsets in the file: of its end, and of pages that can be used again.
    end: u64,
    free: Vec<u64>,
}

/// One file's content. Whatever no page holds reads as zeros.
pub(crate) struct Pages {
    pool: Arc<Mutex<PagePool>>,
    pages: Vec<Page>,
    size: u64,
}

enum Page {
    Memory(Vec<u8>),
    Spilled { offset: u64, length: usize },
}

impl Pages {
    pub fn new(pool: Arc<Mutex<PagePool>>) -> Self {
        Self { pool, pages: Vec::new(), size: 0 }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Fills the start of `buffer`, from one page, and returns how much.
    pub fn read(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let (index, start) = locate(offset);
        let left = self.size.saturating_sub(offset);
        let wanted = (buffer.len().min(PAGE - start) as u64).min(left) as usize;
        let page = self.pages.get(index);
        let held = page.map_or(0, Page::len).saturating_sub(start).min(wanted);
        match page {
            Some(Page::Memory(bytes)) if held > 0 => {
                buffer[..held].copy_from_slice(&bytes[start..start + held]);
            }
            Some(Page::Spilled { offset, .. }) => {
                locked(&self.pool)
                    .file()?
                    .read_exact_at(&mut buffer[..held], offset + start as u64)?;
            }
            _ => {}
        }
        buffer[held..wanted].fill(0);
        Ok(wanted)
    }

    pub fn reader(&self, mut offset: u64) -> impl io::Read {
        ReadWith(move |buffer: &mut [u8]| {
            self.read(buffer, offset).inspect(|length| offset += *length as u64)
        })
    }

    pub fn write(&mut self, mut bytes: &[u8], mut offset: u64) -> io::Result<()> {
        let mut pool = locked(&self.pool);
        while !bytes.is_empty() {
            let (index, start) = locate(offset);
            let (part, rest) = bytes.split_at(bytes.len().min(PAGE - start));
            if self.pages.len() <= index {
                self.pages.resize_with(index + 1, || Page::Memory(Vec::new()));
            }
            pool.write(&mut self.pages[index], part, start).about(&std::env::temp_dir())?;
            (bytes, offset) = (rest, offset + part.len() as u64);
            self.size = self.size.max(offset);
        }
        Ok(())
    }

    pub fn set_size(&mut self, size: u64) {
        let ((last, kept), mut pool) = (locate(size), locked(&self.pool));
        for (index, page) in self.pages.iter_mut().enumerate().skip(last) {
            pool.truncate(page, if index == last { kept } else { 0 });
        }
        self.pages.truncate(last + 1);
        self.size = size;
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        self.set_size(0);
    }
}

/// A page's index, and an offset in it.
fn locate(offset: u64) -> (usize, usize) {
    ((offset / PAGE as u64) as usize, (offset % PAGE as u64) as usize)
}

impl Page {
    fn len(&self) -> usize {
        match self {
            Self::Memory(bytes) => bytes.len(),
            Self::Spilled { length, .. } => *length,
        }
    }
}

impl PagePool {
    fn write(&mut self, page: &mut Page, part: &[u8], start: usize) -> io::Result<()> {
        let end = start + part.len();
        let growth = end.saturating_sub(page.len());
        if let Page::Memory(bytes) = page
            && self.in_memory + growth > IN_MEMORY
        {
            *page = self.spill(bytes)?;
        }
        match page {
            Page::Memory(bytes) => {
                bytes.resize(bytes.len() + growth, 0);
                bytes[start..end].copy_from_slice(part);
                self.in_memory += growth;
            }
            Page::Spilled { offset, length } => {
                // A page that is used again still holds its old bytes.
                let gap = vec![0; start.saturating_sub(*length)];
                self.file()?.write_all_at(&gap, *offset + *length as u64)?;
                self.file()?.write_all_at(part, *offset + start as u64)?;
                *length += growth;
            }
        }
        Ok(())
    }

    fn spill(&mut self, bytes: &[u8]) -> io::Result<Page> {
        let offset = self.free.pop().unwrap_or(self.end);
        self.end = self.end.max(offset + PAGE as u64);
        self.file()?.write_all_at(bytes, offset)?;
        self.in_memory -= bytes.len();
        Ok(Page::Spilled { offset, length: bytes.len() })
    }

    fn truncate(&mut self, page: &mut Page, kept: usize) {
        match page {
            Page::Memory(bytes) => {
                self.in_memory -= bytes.len().saturating_sub(kept);
                bytes.truncate(kept);
                bytes.shrink_to_fit();
            }
            Page::Spilled { offset, .. } if kept == 0 => {
                self.free.push(*offset);
                *page = Page::Memory(Vec::new());
            }
            Page::Spilled { length, .. } => *length = kept.min(*length),
        }
    }

    fn file(&mut self) -> io::Result<&File> {
        Ok(match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        })
    }
}
