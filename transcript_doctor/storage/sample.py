"""Read only the beginning and the end of a file, which is enough to identify or list it."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator

import orjson

from ..values import Record
from .lines import end_of_line, read_rows
from .packing import unpacked_name
from .remains import foreign_lines
from .row_arrays import RowLines
from .salvage import BadLine
from .source import BLOCK, Source, SplicedSource

HEAD_REACH = 16 << 20  # how far into a damaged head we look for the first record
_END = 64 << 10
_ZEROED = 8  # No text begins with so many NULs, not even in UTF-32.


class Sample:
    def __init__(self, path: str, source: Source, is_row: Callable[[Record], bool]) -> None:
        self.path = path
        self.source = source
        self._is_row = is_row
        self.bad_lines: list[BadLine] = []  # the bad lines among those that `head` has read

    def head(self) -> Iterator[Record]:
        """The first records of the file: those that begin within one block of the first record."""
        self.bad_lines = []
        if self.is_document():
            return
        first = None
        for _, start, _, record, _ in read_rows(self.source, self.bad_lines, self._is_row, HEAD_REACH):
            first = start if first is None else first
            if start > first + BLOCK:
                return
            yield record

    def tail(self, holding: bytes = b"", reach: int = _END) -> Iterator[Record]:
        """The records in the last `reach` bytes whose line contains `holding`, newest first."""
        if self.is_document():
            return
        data = self.source.read(max(0, self.source.size - reach), self.source.size)
        end = len(data)
        while end > 0 and (found := data.rfind(holding, 0, end)) >= 0:
            start, stop = data.rfind(b"\n", 0, found) + 1, data.find(b"\n", found)
            if (line := data[start : stop if stop >= 0 else None]) and (record := _parsed(line)):
                yield record
            end = start - 1

    def ends(self) -> Source:
        """A view of the file with only its first and last lines. A small file or a document is given whole."""
        size = self.source.size
        if size <= 2 * _END or self.is_document():
            return self.source
        start = end_of_line(self.source, _END)
        end = size - _END + self.source.read(size - _END, size).find(b"\n") + 1
        return SplicedSource(self.source, [(start, max(start, end), b"")])

    def is_blank_log(self) -> bool:
        """Whether the file is named as JSON lines and holds nothing."""
        is_small = self.source.size <= BLOCK
        return self._is_named_as_log() and is_small and not self.source.read(0, BLOCK).removeprefix(BOM_UTF8).strip()

    def is_wiped(self) -> bool:
        """Whether NUL bytes, or the end of a row, stand where the file should begin, and no record follows them."""
        head = self.source.read(0, BLOCK).removeprefix(BOM_UTF8).strip()
        if not head or head.startswith(b"{"):
            return False
        is_zeroed = not head[:_ZEROED].strip(b"\0")
        is_end_of_a_row = self._is_named_as_log() and head.rstrip(b"\0\r\n").endswith(b"}") and not foreign_lines(head)
        return (is_zeroed or is_end_of_a_row) and next(self.head(), None) is None

    def is_blank_or_wiped_log(self) -> bool:
        """Whether only the name and the place of this JSON lines file can tell which agent wrote it."""
        return self.is_blank_log() or (self._is_named_as_log() and self.is_wiped())

    def _is_named_as_log(self) -> bool:
        return unpacked_name(self.path).endswith(".jsonl")

    def is_document(self) -> bool:
        """Whether this is a `.json` file that holds a single JSON value, and not one record on each line."""
        if not unpacked_name(self.path).endswith(".json") or isinstance(self.source, RowLines):
            return False
        return not re.match(rb"\s*+[^\n]*\}\s*\n\s*\{", self.source.read(0, BLOCK))


def _parsed(line: bytes) -> Record | None:
    try:
        record = orjson.loads(line)
    except orjson.JSONDecodeError:
        return None
    return record if isinstance(record, dict) else None
