"""Decompress zstd and gzip data, with a limit on the size of the result."""

from __future__ import annotations

import gzip
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from ..errors import DoctorError
from .packing import compression_of
from .source import BLOCK, FileSource
from .spool import new_spool

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


@contextmanager
def open_unpacked(packed: FileSource, limit: int) -> Iterator[FileSource]:
    """The content of a compressed file. If its size is over `limit`, the rest was left out."""
    with new_spool() as unpacked:
        compression = compression_of(packed.read(0, 4)) or "zstd"
        packed.file.seek(0)
        decompress(packed.file, unpacked, limit, compression)
        yield FileSource(unpacked)


def decompress(packed: IO[bytes], into: IO[bytes], limit: int, compression: str = "zstd") -> None:
    """Decompress into a file, and stop once it holds more than `limit` bytes. The caller checks its size."""
    try:
        with gzip.GzipFile(fileobj=packed, mode="rb") if compression == "gzip" else zstd.ZstdFile(packed) as stream:
            while into.tell() <= limit and (block := stream.read(BLOCK)):
                into.write(block)
    except (zstd.ZstdError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise DoctorError(f"the {compression} data is damaged: {error}") from error
