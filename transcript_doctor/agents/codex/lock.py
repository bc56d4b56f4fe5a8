"""The lock that Codex holds on a thread for as long as it has it loaded. The file outlives it, and means nothing."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from ...errors import DoctorError
from ...values import UUID_PATTERN

ADVICE = "close the thread there, or quit Codex and its app server"
_FOLDER = "thread-writer-locks"
_COORDINATION = ".coordination.lock"  # Codex takes it to lock a thread, or to delete a stale lock file
_PATIENCE = 2.0  # seconds


def is_held(home: str, thread: str) -> bool:
    """Creates nothing."""
    if not _can_lock(home, thread):
        return False
    with suppress(OSError), ExitStack() as files:
        lock = _open(home, f"{thread}.lock", files, create=False)
        with suppress(OSError):  # with it, Codex waits for our test and does not run into it
            _take(_open(home, _COORDINATION, files, create=False), shared=True)
        is_free = _take(lock, shared=True)
        if is_free:
            _release(lock)
        return not is_free
    return False


@contextmanager
def holding(home: str, thread: str) -> Iterator[None]:
    """Codex refuses to resume the thread until the block is done."""
    with ExitStack() as files:
        if _can_lock(home, thread):
            coordination = _open(home, _COORDINATION, files, create=True)
            deadline = time.monotonic() + _PATIENCE
            while not (is_ours := _take(coordination, shared=True)) and time.monotonic() < deadline:
                time.sleep(0.01)
            if not (is_ours and _take(_open(home, f"{thread}.lock", files, create=True), shared=False)):
                raise DoctorError(f"it is in use by Codex; {ADVICE}")
            _release(coordination)
        yield


def _can_lock(home: str, thread: str) -> bool:
    """Windows has no `flock`, but there a file that Codex has open cannot be replaced."""
    return bool(home and UUID_PATTERN.fullmatch(thread)) and sys.platform != "win32"


def _open(home: str, name: str, files: ExitStack, create: bool) -> int:
    folder = os.path.join(home, _FOLDER)
    path = os.path.join(folder, name)
    made = [each for each in (folder, path) if create and not os.path.lexists(each)]
    if create:
        os.makedirs(folder, exist_ok=True)
    descriptor = os.open(path, os.O_NONBLOCK | (os.O_RDWR | os.O_CREAT if create else os.O_RDONLY), 0o666)
    files.callback(os.close, descriptor)
    if made and os.geteuid() == 0:  # or else Codex, run by the folder's owner, could never lock the thread again
        owner = os.stat(home)
        for each in made:
            os.chown(each, owner.st_uid, owner.st_gid, follow_symlinks=False)
    return descriptor


def _take(descriptor: int, shared: bool) -> bool:
    import fcntl

    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _release(descriptor: int) -> None:
    import fcntl

    fcntl.flock(descriptor, fcntl.LOCK_UN)
