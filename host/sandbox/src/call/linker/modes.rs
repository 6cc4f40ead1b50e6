//! `paddock:host/modes`: translation only, as the transaction makes every decision.

use paddock_workspace::{FileError, Handle, LastLink};
use rustix::io::Errno;
use wasmtime::component::{ComponentType, Linker, Lower};

use super::{Context, Guest};

#[derive(Clone, Copy, ComponentType, Lower)]
#[component(enum)]
#[repr(u8)]
enum ModeError {
    #[component(name = "not-found")]
    NotFound,
    #[component(name = "denied")]
    Denied,
    #[component(name = "other")]
    Other,
}

pub(super) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    let mut modes = linker.instance("paddock:host/modes@0.1.0")?;
    modes.func_wrap("get", |mut guest: Context<'_>, (path, follows_link): (String, bool)| {
        let files = &mut guest.data_mut().files;
        let last = if follows_link { LastLink::Follow } else { LastLink::Keep };
        answer(files.locate(&Handle::Root, &path).and_then(|path| files.mode_at(&path, last)))
    })?;
    modes.func_wrap("set", |mut guest: Context<'_>, (path, mode): (String, u32)| {
        let files = &mut guest.data_mut().files;
        answer(files.locate(&Handle::Root, &path).and_then(|path| files.set_mode_at(&path, mode)))
    })?;
    modes.func_wrap("umask", |_: Context<'_>, (): ()| Ok((paddock_workspace::umask(),)))
}

fn answer<T>(result: Result<T, FileError>) -> wasmtime::Result<(Result<T, ModeError>,)> {
    Ok((match result {
        Ok(value) => Ok(value),
        Err(FileError::Error(Errno::NOENT | Errno::NOTDIR)) => Err(ModeError::NotFound),
        Err(FileError::Error(Errno::ACCESS | Errno::PERM)) => Err(ModeError::Denied),
        Err(FileError::Error(_)) => Err(ModeError::Other),
        Err(limit @ FileError::Limit(_)) => return Err(limit.into()),
    },))
}
