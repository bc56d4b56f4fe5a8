"""Tell whether a backup holds text that a later version of the file lacks.

The comparison knows no agent. Every string counts as text, except a UUID and the value of a key for an id, a type or a
time. So does every unreadable stretch with a letter or a digit in it. In doubt, the backup is said to hold more.
"""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from ..values import UUID_PATTERN, Record
from . import salvage
from .lines import read_rows
from .source import BLOCK, Source

_BOOKKEEPING_KEY = re.compile(r"(?:.*_)?(?:id|uuid)s?|.*[a-z](?:Id|ID|Uuid|UUID)s?|type|role|timestamp|signature")
_LETTER_OR_DIGIT = re.compile(rb"[0-9A-Za-z\x80-\xff]")
_LARGEST_DOCUMENT = 256 << 20


def holds_more(backup: Source, later: Source) -> bool:
    """Whether removing the backup would lose any text, given that `later` stays."""
    same = {hash(raw.strip()) for raw, _ in _records(later, [])}
    bad_lines: list[salvage.BadLine] = []
    changed = (record for raw, record in _records(backup, bad_lines) if hash(raw.strip()) not in same)
    missing = {hash(text) for record in changed for text in _texts(record)}
    if not all(_contains(later, fragment) for fragment in _fragments(backup, bad_lines)):
        return True
    for _, record in _records(later, []):
        if not missing:
            break
        missing.difference_update(map(hash, _texts(record)))
    return bool(missing)


def _records(source: Source, bad_lines: list[salvage.BadLine]) -> Iterator[tuple[bytes, Record]]:
    """The records of a log, or the one record of a JSON document that spans many lines."""
    if re.match(rb"(?:\xef\xbb\xbf)?\{\s*\n", source.read(0, 16)) and source.size <= _LARGEST_DOCUMENT:
        with suppress(ValueError, RecursionError):
            raw = source.read(0, source.size).removeprefix(BOM_UTF8)
            yield raw, salvage.parse(raw)
            return
    for _, _, raw, record, _ in read_rows(source, bad_lines, lambda _: True):
        yield raw, record


def _texts(record: Record) -> Iterator[str]:
    pending: list[object] = [record]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending += (inner for key, inner in value.items() if not (isinstance(inner, str) and _is_bookkeeping(key)))
        elif isinstance(value, list):
            pending += value
        elif isinstance(value, str) and value.strip() and not UUID_PATTERN.fullmatch(value):
            yield value


@lru_cache(maxsize=1 << 12)
def _is_bookkeeping(key: str) -> bool:
    return _BOOKKEEPING_KEY.fullmatch(key) is not None


def _fragments(source: Source, bad_lines: list[salvage.BadLine]) -> Iterator[bytes]:
    """The bytes outside whole records, cut at NULs and at line ends."""
    for bad in bad_lines:
        for gap in bad.gaps():
            pieces = (piece.removeprefix(BOM_UTF8).strip() for piece in re.split(rb"[\0\n]+", source.read(*gap)))
            yield from filter(_LETTER_OR_DIGIT.search, pieces)


def _contains(source: Source, needle: bytes) -> bool:
    step = max(BLOCK, len(needle))
    return any(needle in source.read(start, start + step + len(needle)) for start in range(0, source.size, step))
