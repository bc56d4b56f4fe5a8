"""Bytes with random access: an open file, or a file as it would be after some edits."""

from __future__ import annotations

import os
import stat
from abc import ABC, abstractmethod
from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import inf
from typing import IO, NamedTuple

from ..errors import DoctorError
from ..observations import mark_unrepeatable
from ..system.files import open_without_waiting
from .status import note_content

BLOCK = 1 << 18
_AHEAD = 1 << 16
MAX_UNPACKED = 1 << 30  # The most that is read from a compressed file.


class Source(ABC):
    size: int

    @abstractmethod
    def read(self, start: int, end: int) -> bytes: ...

    def blocks(self, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        end = self.size if end is None else end
        for offset in range(start, end, BLOCK):
            yield self.read(offset, min(offset + BLOCK, end))

    def has_bom(self) -> bool:
        return self.read(0, len(BOM_UTF8)) == BOM_UTF8

    def ends_with_newline(self) -> bool:
        return self.size == 0 or self.read(self.size - 1, self.size) == b"\n"


class FileSource(Source):
    """An open file, up to the size that it has now. Bytes that are appended later are not read."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.size = file.seek(0, 2)

    def read(self, start: int, end: int) -> bytes:
        self.file.seek(start)
        return self.file.read(max(0, min(end, self.size) - start))


class OpenFile(FileSource):
    """A regular file, with the result of `stat` from before the first read, so that a later change can be detected."""

    def __init__(self, file: IO[bytes]) -> None:
        self.status = os.fstat(file.fileno())
        if not stat.S_ISREG(self.status.st_mode):
            raise DoctorError("not a regular file")
        self.file = file
        self.size = self.status.st_size
        self._head = super().read(0, BLOCK)  # Cached, since it is read again to identify the format.
        self._cached_to = len(self._head) if len(self._head) < self.size else inf

    def read(self, start: int, end: int) -> bytes:
        return self._head[start:end] if end <= self._cached_to else super().read(start, end)


@contextmanager
def open_source(path: str) -> Iterator[OpenFile]:
    note_content(path)
    try:
        with open(path, "rb", buffering=0, opener=open_without_waiting) as file:
            yield OpenFile(file)
    except OSError as error:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            mark_unrepeatable()  # The next attempt may succeed although the file is unchanged.
        raise


class ReadAhead(Source):
    """For work that reads many small rows in file order. One read of `base` then serves many of them."""

    def __init__(self, base: Source) -> None:
        self._base, self.size = base, base.size
        self._block, self._start, self._end = b"", 0, 0

    def read(self, start: int, end: int) -> bytes:
        if not self._start <= start <= end <= self._end:
            if end - start >= _AHEAD or start < self._start:
                self._start = self._end = start
                return self._base.read(start, end)
            self._block = self._base.read(start, start + _AHEAD)
            self._start, self._end = start, start + len(self._block)
        return self._block[start - self._start : end - self._start]


class Splice(NamedTuple):
    start: int
    end: int
    data: bytes  # the bytes that replace the span


class SplicedSource(Source):
    """A view of `base` with some spans replaced. It lets a repair be proved before anything is written."""

    def __init__(self, base: Source, splices: Iterable[tuple[int, int, bytes]]) -> None:
        self._base = base
        self._starts: list[int] = []
        self._pieces: list[bytes | range] = []
        self.size = kept_from = 0
        for start, end, replacement in splices:
            self._add(range(kept_from, start))
            self._add(replacement)
            kept_from = end
        self._add(range(kept_from, base.size))

    def _add(self, piece: bytes | range) -> None:
        if piece:
            self._starts.append(self.size)
            self._pieces.append(piece)
            self.size += len(piece)

    def read(self, start: int, end: int) -> bytes:
        parts = []
        index = max(0, bisect_right(self._starts, start) - 1)
        while index < len(self._starts) and (at := self._starts[index]) < end:
            part = self._pieces[index][max(0, start - at) : end - at]
            parts.append(self._base.read(part.start, part.stop) if isinstance(part, range) else part)
            index += 1
        return b"".join(parts)
