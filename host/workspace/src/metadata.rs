//! What a file or folder has besides its content.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    os::unix::ffi::{OsStrExt, OsStringExt},
};

use rustix::{
    fs::{self, Gid, Mode, Stat, Timespec, Timestamps, Uid, XattrFlags},
    io::{Errno, Result},
};
use serde::{Deserialize, Serialize};

use crate::{Status, Time, text_or_bytes};

/// Without setuid, setgid and the sticky bit, which no tool may set.
pub(crate) const PERMISSIONS: u32 = 0o777;

/// What is `None` is not known, and is left as the system makes it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<u32>,
    /// User and group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<(u32, u32)>,
    /// Extended attributes, which include ACLs. They are known if the owner is.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attributes: Vec<Attribute>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accessed: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modified: Option<Time>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attribute {
    #[serde(with = "text_or_bytes")]
    pub name: OsString,
    #[serde(with = "text_or_bytes")]
    pub value: OsString,
}

impl Metadata {
    pub(crate) fn of(file: &File) -> Result<Self> {
        Ok(Self { attributes: attributes(file)?, ..Self::without_attributes(fs::fstat(file)?) })
    }

    pub(crate) fn without_attributes(stat: Stat) -> Self {
        let status = Status::from(stat);
        #[allow(clippy::unnecessary_cast, reason = "the type differs between systems")]
        let mode = stat.st_mode as u32 & 0o7777;
        Self {
            mode: Some(mode),
            owner: Some((stat.st_uid, stat.st_gid)),
            attributes: Vec::new(),
            accessed: Some(status.accessed),
            modified: Some(status.modified),
        }
    }

    /// What a file keeps when its content is written. New content never gains privileges.
    pub(crate) fn after_write(mut self) -> Self {
        self.mode = self.mode.map(|mode| mode & !0o6000);
        self.attributes.retain(|attribute| attribute.name != "security.capability");
        Self { modified: None, ..self }
    }

    /// Gives `file` as much of this as the user and the file system allow.
    pub(crate) fn apply(&self, file: &File) -> Result<()> {
        if let Some((user, group)) = self.owner {
            // Only root may give a file away, but others may still set its group.
            let (user, group) = (Some(Uid::from_raw(user)), Some(Gid::from_raw(group)));
            if_allowed(fs::fchown(file, user, group).or_else(|_| fs::fchown(file, None, group)))?;
            for inherited in attributes(file)? {
                if !self.attributes.iter().any(|wanted| wanted.name == inherited.name) {
                    if_allowed(fs::fremovexattr(file, &inherited.name))?;
                }
            }
            for Attribute { name, value } in &self.attributes {
                if_allowed(fs::fsetxattr(file, name, value.as_bytes(), XattrFlags::empty()))?;
            }
        }
        if let Some(mode) = self.mode {
            if_allowed(fs::fchmod(file, Mode::from_raw_mode(mode as _)))?;
        }
        if_allowed(fs::futimens(file, &self.timestamps()))
    }

    pub(crate) fn timestamps(&self) -> Timestamps {
        let convert = |time| match time {
            Some(Time(tv_sec, nanos)) => Timespec { tv_sec, tv_nsec: nanos as _ },
            None => Timespec { tv_sec: 0, tv_nsec: fs::UTIME_OMIT },
        };
        Timestamps {
            last_access: convert(self.accessed),
            last_modification: convert(self.modified),
        }
    }
}

fn if_allowed(result: Result<()>) -> Result<()> {
    match result {
        Err(Errno::PERM | Errno::ACCESS | Errno::NOTSUP | Errno::NOSYS | Errno::INVAL) => Ok(()),
        result => result,
    }
}

/// Those that the user may read.
pub(crate) fn attributes(file: &File) -> Result<Vec<Attribute>> {
    let names = match read_sized(|buffer| fs::flistxattr(file, buffer)) {
        Err(Errno::NOTSUP | Errno::NOSYS) => Vec::new(),
        names => names?,
    };
    let names = names.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    let read = |name: &OsStr| {
        let value = read_sized(|buffer| fs::fgetxattr(file, name, buffer)).ok()?;
        Some(Attribute { name: name.to_owned(), value: OsString::from_vec(value) })
    };
    Ok(names.map(OsStr::from_bytes).filter_map(read).collect())
}

/// Linux allows 64 KiB. A resource fork on macOS may be far larger.
const MAX_ATTRIBUTE_BYTES: usize = 256 << 20;

/// For a system call that fails with `ERANGE` if its buffer is too small.
fn read_sized(call: impl Fn(&mut [u8]) -> Result<usize>) -> Result<Vec<u8>> {
    let mut bytes = vec![0; 256];
    loop {
        match call(&mut bytes) {
            Err(Errno::RANGE) if bytes.len() < MAX_ATTRIBUTE_BYTES => {
                bytes.resize(bytes.len() * 16, 0)
            }
            length => return length.map(|length| bytes[..length].to_vec()),
        }
    }
}
