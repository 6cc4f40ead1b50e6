//! Between WASI's values and the system's.

use std::hash::{DefaultHasher, Hash, Hasher};

use rustix::{
    fs::{FileType, OFlags, Stat, Timespec, Timestamps, UTIME_NOW, UTIME_OMIT},
    io::Errno,
};
use wasmtime_wasi::p2::bindings::sync::filesystem::types::{
    Datetime, DescriptorFlags, DescriptorStat, DescriptorType, MetadataHashValue, NewTimestamp,
    OpenFlags, PathFlags,
};

use super::{
    handles::{Identity, Result},
    resolve::Last,
};
use crate::exact::kind;

impl From<PathFlags> for Last {
    fn from(flags: PathFlags) -> Self {
        if flags.contains(PathFlags::SYMLINK_FOLLOW) { Self::Follow } else { Self::Itself }
    }
}

/// How to open a file, or `None` if opening it so can change nothing.
pub(super) fn write_flags(how: OpenFlags, access: DescriptorFlags) -> Option<OFlags> {
    let mut flags =
        if access.contains(DescriptorFlags::READ) { OFlags::RDWR } else { OFlags::WRONLY };
    flags.set(OFlags::CREATE, how.contains(OpenFlags::CREATE));
    flags.set(OFlags::EXCL, how.contains(OpenFlags::CREATE | OpenFlags::EXCLUSIVE));
    flags.set(OFlags::TRUNC, how.contains(OpenFlags::TRUNCATE));
    (access.contains(DescriptorFlags::WRITE) || flags.intersects(OFlags::CREATE | OFlags::TRUNC))
        .then_some(flags)
}

pub(super) fn descriptor_type(kind: FileType) -> DescriptorType {
    match kind {
        FileType::RegularFile => DescriptorType::RegularFile,
        FileType::Directory => DescriptorType::Directory,
        FileType::Symlink => DescriptorType::SymbolicLink,
        _ => DescriptorType::Unknown,
    }
}

#[allow(clippy::unnecessary_cast, reason = "the types differ between systems")]
pub(super) fn describe(stat: &Stat) -> DescriptorStat {
    let time = |seconds: i64, nanoseconds: u32| {
        Some(Datetime { seconds: seconds.try_into().ok()?, nanoseconds })
    };
    DescriptorStat {
        type_: descriptor_type(kind(stat)),
        link_count: stat.st_nlink as u64,
        size: stat.st_size as u64,
        data_access_timestamp: time(stat.st_atime as i64, stat.st_atime_nsec as u32),
        data_modification_timestamp: time(stat.st_mtime as i64, stat.st_mtime_nsec as u32),
        status_change_timestamp: time(stat.st_ctime as i64, stat.st_ctime_nsec as u32),
    }
}

pub(super) fn hash(identity: Identity) -> MetadataHashValue {
    let mut hasher = DefaultHasher::new();
    identity.hash(&mut hasher);
    // The preview 1 adapter and libc take the lower half as the inode number.
    MetadataHashValue { lower: hasher.finish(), upper: 0 }
}

pub(super) fn timestamps(access: NewTimestamp, change: NewTimestamp) -> Result<Timestamps> {
    let convert = |time| match time {
        NewTimestamp::NoChange => Ok(Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT }),
        NewTimestamp::Now => Ok(Timespec { tv_sec: 0, tv_nsec: UTIME_NOW }),
        NewTimestamp::Timestamp(Datetime { seconds, nanoseconds }) => {
            let tv_sec = seconds.try_into().map_err(|_| Errno::OVERFLOW)?;
            Ok::<_, Errno>(Timespec { tv_sec, tv_nsec: nanoseconds as _ })
        }
    };
    Ok(Timestamps { last_access: convert(access)?, last_modification: convert(change)? })
}
