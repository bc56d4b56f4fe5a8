"""Zstandard decompression, with a limit on the size of the result."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO

from ..errors import DoctorError
from .source import BLOCK, FileSource

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_MAX_IN_MEMORY = 32 << 20


@contextmanager
def open_unpacked(packed: FileSource, limit: int) -> Iterator[FileSource]:
    """The content of a compressed file. If its size is over `limit`, the rest was left out."""
    with SpooledTemporaryFile(_MAX_IN_MEMORY) as unpacked:
        packed.file.seek(0)
        decompress(packed.file, unpacked, limit)
        yield FileSource(unpacked)


def decompress(packed: IO[bytes], into: IO[bytes], limit: int) -> None:
    """Decompress into a file, and stop once it holds more than `limit` bytes. The caller checks its size."""
    try:
        with zstd.ZstdFile(packed) as stream:
            while into.tell() <= limit and (block := stream.read(BLOCK)):
                into.write(block)
    except (zstd.ZstdError, EOFError) as error:
        raise DoctorError(f"the zstd data is damaged: {error}") from error
