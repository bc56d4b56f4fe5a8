"""A cache for what many sessions ask of the same side files and folders."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import TypeVar

from ..observations import observed
from .status import stamp

T = TypeVar("T")


def while_unchanged(read: Callable[[str], T]) -> Callable[[str], T]:
    """Decorate a function of a path, so that its result is reused until the file, folder or database changes.

    Callers share the result, so they must not modify it. The decorated function is also `observed`.
    """

    @lru_cache(maxsize=1 << 14)
    def remembered(path: str, *_stamps: object) -> T:
        return read(path)

    @observed
    @wraps(read)
    def current(path: str) -> T:
        return remembered(path, stamp(path), path.endswith(".sqlite") and stamp(path + "-wal"))

    return current
