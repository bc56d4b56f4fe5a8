"""Opening, syncing and replacing files, and keeping their attributes."""

from __future__ import annotations

import errno
import gc
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, NamedTuple

from ..errors import DoctorError

if sys.platform == "win32":
    from . import windows
else:
    import fcntl

# Each of these flags exists only on the systems that need it.
_BINARY = getattr(os, "O_BINARY", 0)
_NONBLOCKING = getattr(os, "O_NONBLOCK", 0)

_RETRY_PAUSES = (0.01, 0.05, 0.2, 0.5)  # seconds
_HELD_OPEN = "another program has the file open, so Windows cannot replace it; close that program"


class Stamp(NamedTuple):
    """A file's status, which differs after any change of the file, even one that keeps its size and mtime."""

    inode: int
    size: int
    modified: int  # nanoseconds since 1970
    changed: int  # the same, for the last change of the content or the status; no ordinary program sets it back


def stamp_of(path: str) -> Stamp:
    status = os.stat(path)
    if sys.platform == "win32":  # There, `st_ctime` is the time at which the file was created.
        return Stamp(status.st_ino, status.st_size, status.st_mtime_ns, windows.change_time(path))
    return Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def open_without_waiting(path: str, flags: int) -> int:
    """An opener for `open` that gets in nobody's way.

    Opening a FIFO would otherwise wait for a writer. On Windows, no name of a file that is open for reading could
    otherwise be deleted, not even the backup's hard link after a failed repair.
    """
    if sys.platform == "win32" and not flags & (os.O_WRONLY | os.O_RDWR):
        return windows.open_deletable(os.fspath(path))
    return os.open(path, flags | _NONBLOCKING, 0o666)


def create_private(path: str) -> int:
    """Create a file that only its owner may read, and return a descriptor to write to. The name must be free."""
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, 0o600)


def sync_file(descriptor: int) -> None:
    """Return once the file's content is on the disk."""
    if sys.platform == "darwin":
        try:  # On macOS, fsync leaves the data in the drive's own cache.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:  # Some file systems, such as SMB, offer only fsync.
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):
                raise
    os.fsync(descriptor)


def sync_folder(folder: str) -> None:
    """Return once the folder's names are on the disk. Windows has no call for this."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync_file(descriptor)
        finally:
            os.close(descriptor)


def write_behind(descriptor: int) -> None:
    """Ask Linux to start writing to the disk and to reuse the pages, so that a large file does not fill the cache."""
    if sys.platform == "linux":
        with suppress(OSError):  # This is only advice. The final sync reports a failed write.
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def copy_attributes(path: str, to: str, status: os.stat_result) -> None:
    """Give the new file `to` the owner, mode and times of `path`, whose status is `status`.

    On Windows a new file inherits the access rights of its folder.
    """
    import shutil

    if sys.platform != "win32" and ((ours := os.stat(to)).st_uid, ours.st_gid) != (status.st_uid, status.st_gid):
        try:
            os.chown(to, status.st_uid, status.st_gid)
        except PermissionError:
            raise DoctorError("the new file could not keep the owner; run this as the owner") from None
    shutil.copystat(path, to)  # Session pickers sort by the time of the last change.


def give_to_owner_of(existing: str, path: str) -> None:
    """When root has created `path`, hand it to the user who owns `existing` and could not use it otherwise."""
    if sys.platform != "win32" and os.geteuid() == 0:
        owner = os.stat(existing)
        os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def require_replaceable(path: str) -> None:
    """Refuse a file that Windows would not replace. It would not let the backup's hard link be removed either."""
    if sys.platform == "win32":
        if not os.access(path, os.W_OK):
            raise DoctorError("the file is marked read-only; clear that mark")
        if all(windows.is_pinned(path) for _ in _attempts()):
            raise DoctorError(_HELD_OPEN)


def replace_open_file(path: str, old: IO[bytes], temporary: str, check: Callable[[], None]) -> None:
    """Rename `temporary` to `path`, which is open as the unbuffered file `old`. An exception means no rename.

    `check` is called right before each attempt, and raises to call the rename off. Afterwards `old` still reads the
    replaced file, with anything that was appended to it at the last moment.
    """
    if sys.platform == "win32":
        _replace_on_windows(path, old, temporary, check)
    else:
        check()
        os.replace(temporary, path)


def _replace_on_windows(path: str, old: IO[bytes], temporary: str, check: Callable[[], None]) -> None:
    """Windows cannot replace an open file, so `old` lets go of it for the rename and reopens it by a second name."""
    import shutil

    second_name = "{}old{}".format(*os.path.splitext(temporary))
    try:
        try:
            os.link(path, second_name)
        except OSError:  # The file system has no hard links, so a line appended at the last moment is missed.
            shutil.copyfile(path, second_name)
        _redirect(old, os.open(os.devnull, os.O_RDONLY))
        try:
            _rename_patiently(temporary, path, check)
        finally:
            with suppress(OSError):
                _redirect(old, open_without_waiting(second_name, os.O_RDONLY))
    finally:
        with suppress(OSError):
            os.unlink(second_name)


def _redirect(file: IO[bytes], descriptor: int) -> None:
    """Make `file` take over the descriptor, which closes what `file` read before."""
    try:
        os.dup2(descriptor, file.fileno(), inheritable=False)
    finally:
        os.close(descriptor)


def _rename_patiently(temporary: str, path: str, check: Callable[[], None]) -> None:
    for _ in _attempts():
        check()
        with suppress(PermissionError):
            os.replace(temporary, path)
            return
    raise DoctorError(_HELD_OPEN)


def _attempts() -> Iterator[None]:
    """Yield a few times, with growing pauses. Virus scanners and indexers keep a file open for only a moment."""
    yield
    gc.collect()  # The handle may be our own, in an object that is no longer used.
    for pause in _RETRY_PAUSES:
        time.sleep(pause)
        yield
