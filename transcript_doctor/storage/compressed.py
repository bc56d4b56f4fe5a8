"""Zstandard, with a limit on what comes out."""

from __future__ import annotations

import sys
from typing import IO

from ..errors import DoctorError
from .source import BLOCK

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def decompress(packed: IO[bytes], into: IO[bytes], limit: int) -> None:
    """Stops once more than `limit` bytes are written, which the caller can tell from `into`."""
    try:
        with zstd.ZstdFile(packed) as stream:
            while into.tell() <= limit and (block := stream.read(BLOCK)):
                into.write(block)
    except (zstd.ZstdError, EOFError) as error:
        raise DoctorError(f"the zstd data is damaged: {error}") from error
