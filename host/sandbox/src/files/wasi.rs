//! `wasi:filesystem` in terms of the guard: translation only.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use paddock_grants::Access;
use rustix::{
    fs::{self, AtFlags, Stat},
    io::Errno,
};
use wasmtime::component::Resource;
use wasmtime_wasi::p2::{
    DynInputStream, DynOutputStream, FsError, FsResult,
    bindings::{
        filesystem::types::ErrorCode as AsyncErrorCode,
        sync::filesystem::{
            preopens,
            types::{
                self, Advice, Descriptor, DescriptorFlags, DescriptorStat, DescriptorType,
                DirectoryEntry, DirectoryEntryStream, ErrorCode, MetadataHashValue, NewTimestamp,
                OpenFlags, PathFlags,
            },
        },
    },
};

use super::{
    GuardView,
    convert::{describe, descriptor_type, hash, timestamps, write_flags},
    handles::{Failure, Handle, Identity, OpenFile, Reader, Result, Writer, identity},
    read::Listing,
    resolve::Last,
};
use crate::exact;

type Fd = Resource<Descriptor>;

/// The bindings name wasmtime-wasi's types, while the table holds ours and checks for them.
fn cast<From: 'static, To: 'static>(resource: &Resource<From>) -> Resource<To> {
    Resource::new_own(resource.rep())
}

impl GuardView<'_> {
    fn handle(&self, fd: &Fd) -> Result<&Handle> {
        Ok(self.table.get(&cast(fd))?)
    }

    fn file(&self, fd: &Fd) -> Result<&Arc<OpenFile>> {
        match self.handle(fd)? {
            Handle::File(file) => Ok(file),
            _ => Err(Errno::ISDIR.into()),
        }
    }

    fn path(&self, fd: &Fd) -> Result<&Path> {
        Ok(match self.handle(fd)? {
            Handle::Preopen => self.guard.grant.workspace().root(),
            Handle::Folder(path) => path,
            Handle::File(file) => &file.path,
        })
    }

    fn spell(&self, fd: &Fd, path: &str) -> Result<PathBuf> {
        self.guard.spell(self.handle(fd)?, path)
    }

    fn status(&self, fd: &Fd) -> Result<Stat> {
        match self.handle(fd)? {
            Handle::File(open) => Ok(fs::fstat(&open.file)?),
            _ => self.guard.stat(self.path(fd)?, Last::Follow),
        }
    }

    fn identity(&self, fd: &Fd) -> Result<Identity> {
        match self.handle(fd)? {
            Handle::File(open) => Ok(identity(&open.opened_as)),
            _ => Ok(identity(&self.status(fd)?)),
        }
    }

    fn writer(&mut self, fd: &Fd, offset: Option<u64>) -> FsResult<Resource<DynOutputStream>> {
        let file = self.file(fd)?.clone();
        file.writable()?;
        Ok(self.table.push(Box::new(Writer { file, offset }) as DynOutputStream)?)
    }

    fn refuse_link(&self, fd: &Fd, path: &str) -> FsResult<()> {
        let path = self.spell(fd, path)?;
        Err(self.guard.forbid(Access::Write, &path, "tools may not make links").into())
    }
}

impl preopens::Host for GuardView<'_> {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Fd, String)>> {
        Ok(vec![(cast(&self.table.push(Handle::Preopen)?), "/".to_owned())])
    }
}

impl types::Host for GuardView<'_> {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        Ok(error.downcast()?.into())
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> wasmtime::Result<Option<ErrorCode>> {
        let error = self.table.get(&error)?.downcast_ref::<io::Error>();
        Ok(error.map(|error| AsyncErrorCode::from(error).into()))
    }
}

impl types::HostDescriptor for GuardView<'_> {
    fn open_at(
        &mut self,
        fd: Fd,
        follow: PathFlags,
        path: String,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Fd> {
        let spelled = self.spell(&fd, &path)?;
        let wants_folder = how.contains(OpenFlags::DIRECTORY) || path.ends_with('/');
        let handle = match write_flags(how, flags) {
            Some(_) if wants_folder => return Err(AsyncErrorCode::IsDirectory.into()),
            Some(flags) => self.guard.open_to_write(&spelled, follow.into(), flags)?,
            None => self.guard.open_to_read(&spelled, follow.into())?,
        };
        if wants_folder && matches!(handle, Handle::File(_)) {
            return Err(AsyncErrorCode::NotDirectory.into());
        }
        Ok(cast(&self.table.push(handle)?))
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        self.table.delete::<Handle>(cast(&fd))?;
        Ok(())
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let file = self.file(&fd)?.clone();
        Ok(self.table.push(Box::new(Reader { file, offset }) as DynInputStream)?)
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        self.writer(&fd, Some(offset))
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        self.writer(&fd, None)
    }

    fn read(&mut self, fd: Fd, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        Ok(self.file(&fd)?.read(length, offset)?)
    }

    fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.file(&fd)?.write(&bytes, Some(offset))?;
        Ok(bytes.len() as u64)
    }

    fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        Ok(self.file(&fd)?.set_size(size)?)
    }

    fn advise(&mut self, _: Fd, _: u64, _: u64, _: Advice) -> FsResult<()> {
        Ok(())
    }

    fn sync(&mut self, fd: Fd) -> FsResult<()> {
        match self.handle(&fd)? {
            Handle::File(open) if open.meter.is_some() => Ok(open.file.sync_all()?),
            Handle::File(_) => Ok(()),
            _ => {
                let synced = exact::open(self.path(&fd)?, exact::LIST).and_then(fs::fsync);
                Ok(synced.map_err(Failure::from)?)
            }
        }
    }

    fn sync_data(&mut self, fd: Fd) -> FsResult<()> {
        self.sync(fd)
    }

    fn get_flags(&mut self, fd: Fd) -> FsResult<DescriptorFlags> {
        Ok(match self.handle(&fd)? {
            Handle::File(open) if open.meter.is_none() => DescriptorFlags::READ,
            Handle::File(open) if open.readable => DescriptorFlags::READ | DescriptorFlags::WRITE,
            Handle::File(_) => DescriptorFlags::WRITE,
            _ => DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY,
        })
    }

    fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        Ok(match self.handle(&fd)? {
            Handle::File(_) => DescriptorType::RegularFile,
            _ => DescriptorType::Directory,
        })
    }

    fn stat(&mut self, fd: Fd) -> FsResult<DescriptorStat> {
        Ok(describe(&self.status(&fd)?))
    }

    fn stat_at(&mut self, fd: Fd, follow: PathFlags, path: String) -> FsResult<DescriptorStat> {
        Ok(describe(&self.guard.stat(&self.spell(&fd, &path)?, follow.into())?))
    }

    fn is_same_object(&mut self, a: Fd, b: Fd) -> wasmtime::Result<bool> {
        Ok(matches!((self.identity(&a), self.identity(&b)), (Ok(a), Ok(b)) if a == b))
    }

    fn metadata_hash(&mut self, fd: Fd) -> FsResult<MetadataHashValue> {
        Ok(hash(self.identity(&fd)?))
    }

    fn metadata_hash_at(
        &mut self,
        fd: Fd,
        follow: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        let spelled = self.spell(&fd, &path)?;
        Ok(hash(self.guard.identify(&spelled, follow.into())?))
    }

    fn readlink_at(&mut self, fd: Fd, path: String) -> FsResult<String> {
        Ok(self.guard.read_link(&self.spell(&fd, &path)?)?)
    }

    fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        let listing = self.guard.list(self.path(&fd)?)?;
        Ok(cast(&self.table.push(listing)?))
    }

    fn set_times(&mut self, fd: Fd, access: NewTimestamp, change: NewTimestamp) -> FsResult<()> {
        let times = timestamps(access, change)?;
        match self.handle(&fd)? {
            Handle::File(open) if open.meter.is_some() => {
                Ok(fs::futimens(&open.file, &times).map_err(Failure::from)?)
            }
            _ => Ok(self.guard.set_times_at(self.path(&fd)?, Last::Itself, &times)?),
        }
    }

    fn set_times_at(
        &mut self,
        fd: Fd,
        follow: PathFlags,
        path: String,
        access: NewTimestamp,
        change: NewTimestamp,
    ) -> FsResult<()> {
        let times = timestamps(access, change)?;
        Ok(self.guard.set_times_at(&self.spell(&fd, &path)?, follow.into(), &times)?)
    }

    fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let spelled = self.spell(&fd, &path)?;
        Ok(self.guard.create_folder(&spelled)?)
    }

    fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let spelled = self.spell(&fd, &path)?;
        Ok(self.guard.remove(&spelled, AtFlags::REMOVEDIR)?)
    }

    fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let spelled = self.spell(&fd, &path)?;
        Ok(self.guard.remove(&spelled, AtFlags::empty())?)
    }

    fn rename_at(&mut self, fd: Fd, from: String, to_fd: Fd, to: String) -> FsResult<()> {
        let (from, to) = (self.spell(&fd, &from)?, self.spell(&to_fd, &to)?);
        Ok(self.guard.rename(&from, &to)?)
    }

    fn link_at(&mut self, _: Fd, _: PathFlags, _: String, fd: Fd, path: String) -> FsResult<()> {
        self.refuse_link(&fd, &path)
    }

    fn symlink_at(&mut self, fd: Fd, _target: String, path: String) -> FsResult<()> {
        self.refuse_link(&fd, &path)
    }
}

impl types::HostDirectoryEntryStream for GuardView<'_> {
    fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        let entry = self.guard.next_entry(self.table.get_mut(&cast(&stream))?)?;
        Ok(entry.map(|(name, kind)| DirectoryEntry { name, type_: descriptor_type(kind) }))
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        self.table.delete::<Listing>(cast(&stream))?;
        Ok(())
    }
}
