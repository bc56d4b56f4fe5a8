"""Locks on whole files, of the kind that Rust's `File::lock` takes: `flock`, or `LockFileEx` on Windows."""

from __future__ import annotations

import sys

if sys.platform == "win32":
    from . import windows
else:
    import fcntl

# SQLite's name for its file interface that takes no locks.
LOCKLESS_SQLITE_VFS = "win32-none" if sys.platform == "win32" else "unix-none"


def try_lock(descriptor: int, *, shared: bool) -> bool:
    """Take the lock without waiting, and return whether that worked."""
    if sys.platform == "win32":
        return windows.try_lock(descriptor, shared)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def unlock(descriptor: int) -> None:
    """Release the lock, if the descriptor holds one. Closing it is not enough: Windows may release the lock late."""
    if sys.platform == "win32":
        windows.unlock(descriptor)
    else:
        fcntl.flock(descriptor, fcntl.LOCK_UN)
