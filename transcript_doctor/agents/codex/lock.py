"""The lock that Codex holds on a loaded thread. The lock's file stays behind, so its presence means nothing."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from ...errors import DoctorError
from ...observations import mark_unrepeatable
from ...system.files import give_to_owner_of, open_without_waiting
from ...system.locks import try_lock, unlock
from ...values import UUID_PATTERN

ADVICE = "close the thread there, or quit Codex and its app server"
_FOLDER = "thread-writer-locks"
_COORDINATION = ".coordination.lock"  # Codex holds this while it locks a thread or deletes a stale lock file.
_PATIENCE = 2.0  # seconds


def is_held(home: str, thread: str) -> bool:
    """Whether Codex has the thread loaded. The test creates no file."""
    mark_unrepeatable()
    if not _can_lock(home, thread):
        return False
    with suppress(OSError), ExitStack() as files:
        lock = _open(home, f"{thread}.lock", files, create=False)
        with suppress(OSError):  # While we hold this lock, Codex waits for our test instead of failing on it.
            try_lock(_open(home, _COORDINATION, files, create=False), shared=True)
        is_free = try_lock(lock, shared=True)
        unlock(lock)  # before the coordination lock is released
        return not is_free
    return False


@contextmanager
def holding(home: str, thread: str) -> Iterator[None]:
    """Hold the thread's lock, so that Codex refuses to resume the thread until the block is done."""
    with ExitStack() as files:
        if _can_lock(home, thread):
            coordination = _open(home, _COORDINATION, files, create=True)
            deadline = time.monotonic() + _PATIENCE
            while not (is_ours := try_lock(coordination, shared=True)) and time.monotonic() < deadline:
                time.sleep(0.01)
            if not (is_ours and try_lock(_open(home, f"{thread}.lock", files, create=True), shared=False)):
                raise DoctorError(f"it is in use by Codex; {ADVICE}")
            unlock(coordination)
        yield


def _can_lock(home: str, thread: str) -> bool:
    return bool(home and UUID_PATTERN.fullmatch(thread))


def _open(home: str, name: str, files: ExitStack, create: bool) -> int:
    """Open a lock file. `files` unlocks and closes it."""
    folder = os.path.join(home, _FOLDER)
    path = os.path.join(folder, name)
    made = [each for each in (folder, path) if create and not os.path.lexists(each)]
    if create:
        os.makedirs(folder, exist_ok=True)
    descriptor = open_without_waiting(path, os.O_RDWR | os.O_CREAT if create else os.O_RDONLY)
    files.callback(os.close, descriptor)
    files.callback(unlock, descriptor)
    for each in made:
        give_to_owner_of(home, each)
    return descriptor
