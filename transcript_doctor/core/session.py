"""A session as it was read: plain data, with the bodies of its rows left in the file until they are asked for."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ..storage import salvage
from ..storage.salvage import BadLine
from ..storage.source import Source
from ..values import Record, moment, value_at
from ..words import shortened
from .blocks import Block, gist
from .entry import ASIDE, MESSAGES, STAND_IN, Entry

if TYPE_CHECKING:
    from ..adapter.agent import Agent


@dataclass(frozen=True, eq=False)
class Origin:
    """Where a session's bytes come from. An agent may subclass it to carry what else its database holds."""

    path: str
    source: Source
    read_only: str = ""  # the reason that repair must not edit the session; empty if repair may
    encoding: str = ""  # set if the file is not UTF-8; `source` is then empty, since no client reads such a file
    is_wiped: bool = False  # the file's beginning is lost, and no whole record was found after it
    key: str | None = None  # identifies the session in a database; None if the session has a file of its own
    row_numbers: Sequence[int] = ()  # in a database, the number of each line's row
    undecoded: Source | None = None  # the file's real bytes, if `encoding` is set
    export_form: str = ""  # a form that we read and no client loads, such as "a JSON array"

    @property
    def in_database(self) -> bool:
        return self.key is not None


class InvalidRecord(NamedTuple):
    """A record that breaks its format's schema."""

    line: int
    problem: str
    row: Entry | None = None  # the record's row, if the client cannot use that row


class Compaction(NamedTuple):
    row: Entry
    keeps_rows: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Session:
    """The rows and the faults that a reader found.

    An agent subclasses this class to add what only its own loader, editor and rules need.
    """

    agent: Agent[Any]
    origin: Origin
    entries: list[Entry]  # in file order
    bad_lines: list[BadLine]
    stand_ins: dict[Entry, BadLine]  # entries for rows that a bad line swallowed
    invalid: list[InvalidRecord]
    unnamed: list[Entry]  # rows with no id of their own
    compactions: list[Compaction]  # rows of kind BOUNDARY
    id: str = ""
    title: str = ""
    project: str = ""
    writer: str = ""  # the version of the client that wrote last

    @property
    def path(self) -> str:
        return self.origin.path

    @property
    def source(self) -> Source:
        return self.origin.source

    @property
    def null_line(self) -> BadLine | None:
        """The first line that holds only `null`. A loader written in JavaScript throws an error on such a line."""
        return next((bad for bad in self.bad_lines if bad.detail == "null"), None)

    @property
    def is_of_subagent(self) -> bool:
        """Whether all the session's rows are side rows, as in a subagent's own file."""
        return bool(self.entries) and all(row.flags & ASIDE for row in self.entries)

    def row_on(self, line: int) -> Entry | None:
        """The first row on this line; None if the line holds no row."""
        at = bisect_left(self.entries, line, key=lambda row: row.line)
        return self.entries[at] if at < len(self.entries) and self.entries[at].line == line else None

    def raw(self, row: Entry) -> bytes:
        return self.origin.source.read(row.start, row.start + row.size)

    def record(self, row: Entry) -> Record:
        """The row's record; empty for a row that cannot be read."""
        return {} if row.flags & STAND_IN else salvage.record_in(self.raw(row))

    def blocks(self, row: Entry) -> list[Block]:
        return self.agent.blocks(self.record(row))

    def text(self, row: Entry) -> str:
        return gist(self.blocks(row))

    def preview(self, row: Entry) -> str:
        return shortened(self.text(row))

    def same_content(self, one: Entry, other: Entry) -> bool:
        """Whether two rows say exactly the same, whatever their ids and times."""
        return self.raw(one) == self.raw(other) or (
            one.kind == other.kind and self._content(one) == self._content(other)
        )

    def _content(self, row: Entry) -> list[Any]:
        record = self.record(row)
        return [value_at(record, block.path) for block in self.agent.blocks(record)]

    def given_title(self) -> str:
        """The title that the user or the client gave the session; empty if there is none."""
        return self.title

    def last_active(self) -> float | None:
        return next(filter(None, (moment(row.time) for row in reversed(self.entries) if row.kind in MESSAGES)), None)
