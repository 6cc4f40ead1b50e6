"""Gives `os` the permission bits that WASI lacks. `shutil`, `pathlib` and the rest build on it."""

import errno
import os
import pathlib
import posix
import shutil
import stat
import tarfile
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

from componentize_py_types import Err
from embedded import Intercepted, intercept_open, replace
from wit_world.imports import modes

__tracebackhide__ = True

PERMISSIONS = 0o777
ERRORS = {modes.Error.NOT_FOUND: errno.ENOENT, modes.Error.DENIED: errno.EACCES}

# The host knows modes only by path. This is where each descriptor was last opened.
_opened_at: dict[int, str] = {}
# Whether `chmod` is passing on the mode of an original to its copy.
_is_copying = False


def apply() -> None:
    for name, handler in (
        ("stat", _stat),
        ("lstat", _lstat),
        ("fstat", _stat),
        ("access", _access),
        ("chmod", _chmod),
        ("mkdir", _mkdir),
        ("open", _open_descriptor),
    ):
        real = getattr(os, name)
        intercepted = Intercepted(real, handler)
        replace(os, **{name: intercepted})
        for functions in os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks:
            if getattr(posix, name) in functions:
                functions.add(intercepted)
    replace(os, fchmod=os.chmod)
    intercept_open(_open)

    entry_stat = os.DirEntry.stat

    def stat_entry(entry: os.DirEntry[Any], *, follow_symlinks: bool = True) -> os.stat_result:
        status = entry_stat(entry, follow_symlinks=follow_symlinks)
        return _with_mode(status, entry.path, None, follow_symlinks)

    replace(os.DirEntry, stat=stat_entry)

    for owner, name in (
        (shutil, "copymode"),
        (shutil, "copystat"),
        (pathlib, "copy_info"),
        (tarfile.TarFile, "chmod"),
    ):
        replace(owner, **{name: _copying(getattr(owner, name))})


def _stat(real: Callable[..., os.stat_result], path: Any, **options: Any) -> os.stat_result:
    status = real(path, **options)
    return _with_mode(status, path, options.get("dir_fd"), options.get("follow_symlinks", True))


def _lstat(real: Callable[..., os.stat_result], path: Any, **options: Any) -> os.stat_result:
    return _with_mode(real(path, **options), path, options.get("dir_fd"), False)


def _with_mode(
    status: os.stat_result, path: Any, dir_fd: int | None, follows_link: bool
) -> os.stat_result:
    # An embedded file has its mode already.
    if status.st_mode & PERMISSIONS:
        return status
    try:
        mode = modes.get(_locate(path, dir_fd), bool(follows_link))
    except (Err, OSError):
        # A stream, or an open file that has lost its name.
        mode = _usual_mode(stat.S_ISDIR(status.st_mode))
    # Taken apart as for pickling, which keeps the exact times.
    reduced: Any = status.__reduce__()
    make, (fields, named_fields) = reduced
    with_mode: os.stat_result = make((status.st_mode | mode, *fields[1:]), named_fields)
    return with_mode


def _access(real: Callable[..., bool], path: Any, mode: int, **options: Any) -> bool:
    if not real(path, mode, **options):
        return False
    options.pop("effective_ids", None)
    owners_rights = os.stat(path, **options).st_mode >> 6
    return owners_rights & mode == mode


def _chmod(
    _: object, path: Any, mode: int, *, dir_fd: int | None = None, follow_symlinks: bool = True
) -> None:
    located = _locate(path, dir_fd)
    if not follow_symlinks and os.path.islink(located):
        raise NotImplementedError("chmod: a link has no mode of its own")
    if _is_copying:
        mode = _nearest_allowed(mode, os.path.isdir(located))
    try:
        modes.set(located, stat.S_IMODE(mode))
    except Err as failure:
        code = ERRORS.get(failure.value, errno.EIO)
        name = path if isinstance(path, int) else os.fspath(path)
        raise OSError(code, os.strerror(code), name) from None


def _mkdir(
    real: Callable[..., None], path: Any, mode: int = 0o777, *, dir_fd: int | None = None
) -> None:
    real(path, mode, dir_fd=dir_fd)
    if unusual := _unusual_mode(mode, is_folder=True):
        os.chmod(path, unusual, dir_fd=dir_fd)


def _open_descriptor(
    real: Callable[..., int], path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None
) -> int:
    unusual = flags & os.O_CREAT and _unusual_mode(mode, is_folder=False)
    is_new = unusual and (flags & os.O_EXCL or not posix.access(path, os.F_OK, dir_fd=dir_fd))
    descriptor = real(path, flags, mode, dir_fd=dir_fd)
    with suppress(OSError):
        _opened_at[descriptor] = _locate(path, dir_fd)
    if is_new:
        os.chmod(path, unusual, dir_fd=dir_fd)
    return descriptor


def _open(real: Callable[..., Any], file: Any, *rest: Any, **named: Any) -> Any:
    opened = real(file, *rest, **named)
    # An opener chooses its own path, and a device or an embedded file has no descriptor.
    if not isinstance(file, int) and not named.get("opener"):
        with suppress(OSError):
            _opened_at[opened.fileno()] = _locate(file)
    return opened


def _locate(path: Any, dir_fd: int | None = None) -> str:
    """The absolute path of a name or a descriptor."""
    if isinstance(path, int):
        located = _opened_at.get(path)
        if located and os.path.samestat(posix.fstat(path), posix.stat(located)):
            return located
        raise OSError(errno.EBADF, "the open file has no name here: give its path instead")
    # Decoding again refuses a name that is not UTF-8, which the host could not be given.
    name = os.fsencode(path).decode()
    if not name:
        raise OSError(errno.ENOENT, os.strerror(errno.ENOENT), name)
    if name.startswith("/"):
        return name
    return f"{os.getcwd() if dir_fd is None else _locate(dir_fd)}/{name}"


def _usual_mode(is_folder: bool) -> int:
    return (0o777 if is_folder else 0o666) & ~modes.umask()


def _unusual_mode(asked: int, *, is_folder: bool) -> int:
    """The mode of something that is created with `asked`, or 0 if it would get that anyway."""
    mode = _nearest_allowed(asked & ~modes.umask(), is_folder)
    return 0 if mode == _usual_mode(is_folder) else mode


def _nearest_allowed(mode: int, is_folder: bool) -> int:
    """The host refuses a mode that would prevent an undo. That must not stop a copy."""
    return mode & PERMISSIONS | (0o700 if is_folder else 0o400)


def _copying[**P](function: Callable[P, None]) -> Callable[P, None]:
    @wraps(function)
    def call(*arguments: P.args, **named: P.kwargs) -> None:
        global _is_copying
        _is_copying = True
        try:
            function(*arguments, **named)
        finally:
            _is_copying = False

    return call
