"""Read a JSON array of rows, as a database or an object store exports a session, and write the rows as JSON lines."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import IO, Any

from ..errors import DoctorError
from ..patterns import lazy_pattern
from ..values import Record
from .source import BLOCK, FileSource, Source

MAX_ARRAY = 256 << 20  # An array is held in memory as text while it is converted.
_LONGEST_FIRST_ROW = 16 << 20
_FIRST_ROWS = 8  # Ordinary JSON arrays are common, so few rows are spent on identifying one.
_PEEK = 1 << 12
_FIRST_ROW = lazy_pattern(r"\s*\[\s*(?=\{)")
_AFTER_ROW = lazy_pattern(r"\s*([,\]]?)\s*")
_DECODER = json.JSONDecoder()


class RowLines(FileSource):
    """JSON lines that were made from rows. They are lines even if they stand for a file that is named `.json`."""


class NotOneArray(Exception):
    """The text only begins like an array. It may be JSON lines whose first line is damaged."""


def begins_as_array(source: Source) -> bool:
    head = source.read(0, _PEEK)
    return b"[" in head and not head.startswith(b"{") and bool(_FIRST_ROW.match(_decoded(head)))


def first_rows(source: Source) -> Iterator[Record]:
    """The first few rows of an array, which are enough to identify it. They are parsed only when asked for."""
    for reach in (BLOCK, _LONGEST_FIRST_ROW):
        row = None
        with suppress(DoctorError, NotOneArray):  # The end of the block usually cuts a row in two.
            for _, row in islice(_elements(_decoded(source.read(0, reach))), _FIRST_ROWS):
                if isinstance(row, dict):
                    yield row
        if row is not None or source.size <= reach:
            return


def write_array_as_lines(array: Source, into: IO[bytes], most_rows: int) -> RowLines:
    """Write each row on the line on which it begins in the array, so that a finding's line leads to the row.

    Where rows share a line, each takes the next free one. In an array on one line, row N is therefore line N.
    """
    if array.size > MAX_ARRAY:
        raise DoctorError(f"not checked: a JSON array may have at most {MAX_ARRAY >> 20} MiB; save it as JSON lines")
    text = _decoded(array.read(0, array.size))
    line, counted_to, next_free_line = 1, 0, 1
    for number, (start, row) in enumerate(_elements(text)):
        if number >= most_rows:
            raise DoctorError("not checked: it unpacks to more rows than it has bytes, so they cannot be records")
        line, counted_to = line + text.count("\n", counted_to, start), start
        into.write(b"\n" * (line - next_free_line) + _as_line(row, allow_nan=True))
        next_free_line = max(line, next_free_line) + 1
    return RowLines(into)


def write_rows_as_lines(rows: Iterable[object], into: IO[bytes]) -> RowLines:
    """Write row N on line N. Raises `DoctorError` for a row that is no mapping, or that JSON cannot hold."""
    for number, row in enumerate(rows, 1):
        if not isinstance(row, Mapping):
            hint = "; parse it with json.loads first" if isinstance(row, str | bytes) else ""
            raise DoctorError(f"row {number} is of type {type(row).__name__}, and not a dict{hint}")
        try:
            into.write(_as_line(row, allow_nan=False))
        except (TypeError, ValueError, RecursionError) as error:
            raise DoctorError(f"row {number} cannot be written as JSON: {error}") from error
    return RowLines(into)


def _elements(text: str) -> Iterator[tuple[int, Any]]:
    """The offset and the value of each element of the array."""
    if not (opening := _FIRST_ROW.match(text)):
        raise NotOneArray
    start = opening.end()
    while True:
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise _damaged(text, error.pos) from error
        except (ValueError, RecursionError) as error:  # a number that is too long, or nesting that is too deep
            raise _damaged(text, start) from error
        after = _AFTER_ROW.match(text, end)
        assert after  # The pattern also matches empty text.
        is_last = after.end() == len(text)
        if not is_last and (after[1] == "]" or (not after[1] and start == opening.end())):
            raise NotOneArray
        yield start, value
        if after[1] == "]":
            return
        if not after[1]:
            raise _damaged(text, after.end())
        start = after.end()


def _damaged(text: str, offset: int) -> DoctorError:
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    return DoctorError(f"not checked: its JSON array is cut short or invalid at line {line}, column {column}")


def _decoded(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), errors="replace")


def _as_dict(value: object) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"it holds a value of type {type(value).__name__}")
    return dict(value)


def _as_line(row: object, allow_nan: bool) -> bytes:
    # orjson is faster, but it would silently turn NaN into null, and a date into a string.
    text = json.dumps(row, ensure_ascii=False, allow_nan=allow_nan, separators=(",", ":"), default=_as_dict)
    # Some clients split lines at these two characters. Rows have no such fault, so their lines must not add one.
    text = text.replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")
    return text.encode(errors="backslashreplace") + b"\n"  # Half of a surrogate pair becomes its JSON escape.
