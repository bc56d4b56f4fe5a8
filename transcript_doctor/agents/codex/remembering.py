"""Every rollout asks the same of the same side files and folders, so the answers are kept while they hold."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, wraps
from typing import TypeVar

T = TypeVar("T")


def while_unchanged(read: Callable[[str], T]) -> Callable[[str], T]:
    """Keep what was read from a file, a folder, or a database with its log, until it changes."""

    @lru_cache(maxsize=1 << 14)
    def remembered(path: str, *_stamps: object) -> T:
        return read(path)

    @wraps(read)
    def current(path: str) -> T:
        return remembered(path, _stamp(path), path.endswith(".sqlite") and _stamp(path + "-wal"))

    return current


def _stamp(path: str) -> object:
    with suppress(OSError, ValueError):
        status = os.stat(path)
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None
