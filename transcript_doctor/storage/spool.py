"""Temporary storage for content that has no file of its own."""

from __future__ import annotations

from typing import IO

_MAX_IN_MEMORY = 32 << 20


def new_spool() -> IO[bytes]:
    """A file that stays in memory while it is small, and then moves to a temporary file that goes when it is closed."""
    from tempfile import SpooledTemporaryFile  # A scan of plain files is spared the import.

    return SpooledTemporaryFile(_MAX_IN_MEMORY)
