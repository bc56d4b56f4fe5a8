"""A look at the two ends of a file, for those who must not pay for reading all of it."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator

import orjson

from ..values import Record
from .lines import end_of_line, read_rows
from .salvage import BadLine
from .source import BLOCK, Source, SplicedSource

HEAD_REACH = 16 << 20  # how far into a damaged head we look for the first record
_END = 64 << 10


class Sample:
    def __init__(self, path: str, source: Source, is_row: Callable[[Record], bool]) -> None:
        self.path = path
        self.source = source
        self._is_row = is_row
        self.bad_lines: list[BadLine] = []  # among the lines that `head` has passed

    def head(self) -> Iterator[Record]:
        """The records from the top, for one block of the file past the first of them."""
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
        """The records on the last `reach` bytes whose line holds those bytes, the last one first."""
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
        """The file less the lines of its middle."""
        size = self.source.size
        if size <= 2 * _END or self.is_document():
            return self.source
        start = end_of_line(self.source, _END)
        end = size - _END + self.source.read(size - _END, size).find(b"\n") + 1
        return SplicedSource(self.source, [(start, max(start, end), b"")])

    def is_blank_log(self) -> bool:
        """Whether it is named as JSON lines and holds nothing."""
        is_named = self.path.removesuffix(".zst").endswith(".jsonl")
        return is_named and self.source.size <= BLOCK and not self.source.read(0, BLOCK).removeprefix(BOM_UTF8).strip()

    def is_document(self) -> bool:
        """In a `.json` file, one record or one spread over lines is a document and not a log."""
        return self.path.endswith(".json") and not re.match(rb"[^\n]*\}\s*\n\s*\{", self.source.read(0, BLOCK))


def _parsed(line: bytes) -> Record | None:
    try:
        record = orjson.loads(line)
    except orjson.JSONDecodeError:
        return None
    return record if isinstance(record, dict) else None
