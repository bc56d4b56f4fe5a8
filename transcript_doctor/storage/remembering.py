"""A cache for what many sessions ask of the same side files and folders."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, wraps
from typing import TypeVar

T = TypeVar("T")


def while_unchanged(read: Callable[[str], T]) -> Callable[[str], T]:
    """Decorate a function of a path, so that its result is reused until the file, folder or database changes.

    Callers share the result, so they must not modify it.
    """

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
