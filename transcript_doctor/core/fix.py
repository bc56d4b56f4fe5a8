"""A fix: its byte edits, and the exceptions that it needs from the proof that a repair loses nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from typing import NamedTuple

from .entry import Entry


class Edit(NamedTuple):
    """Replace the bytes from `start` to `end` with `change(those bytes)`.

    Edits of the same span are applied in turn.
    """

    line: int
    start: int
    end: int
    note: str  # describes the edit to the user; empty if the previous edit's note covers this edit too
    change: Callable[[bytes], bytes]

    @classmethod
    def of(cls, row: Entry, note: str, change: Callable[[bytes], bytes]) -> Edit:
        return cls(row.line, row.start, row.end, note, change)

    @classmethod
    def replacing(cls, line: int, start: int, end: int, note: str, new: bytes) -> Edit:
        return cls(line, start, end, note, lambda _: new)

    @classmethod
    def inserting(cls, line: int, offset: int, note: str, new: bytes) -> Edit:
        return cls(line, offset, offset, note, lambda earlier: earlier + new)


class Waiver(Enum):
    """An exception to the proof that a fix needs. The value is the wording that a dry run prints."""

    ADDS = "adds a row that was not in the file"
    RESTORES = "puts back rows that the client wrote to the old file during a repair"
    DISCARDS = "removes bytes that are no fragment of a record"
    UNLOADS = "stops messages from loading that load now"
    REVIVES = "brings back a branch that may have been left on purpose"
    JOINS = "joins rows of different sessions"


class Fix(NamedTuple):
    safe: bool
    edits: Sequence[Edit] = ()
    removes: Sequence[Entry] = ()  # rows to take out; their children move up to their parents
    rewrites: Sequence[Entry] = ()  # rows whose text the edits change or take out, or that they stop from being sent
    waivers: Sequence[Waiver] = ()


class Step(NamedTuple):
    """One edit, as the report shows it. `line` counts in the file as the earlier rounds of edits left it."""

    rule: str
    line: int
    note: str
    removed_lines: int = 0
    removed_bytes: int = 0
