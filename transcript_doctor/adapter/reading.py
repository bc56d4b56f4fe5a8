"""The base class of the agents' readers, which turn a file's records into the fields of a `Session`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypedDict

from ..core.entry import Entry
from ..core.session import Compaction, InvalidRecord, Origin
from ..storage.lines import read_rows
from ..storage.salvage import BadLine, Row
from .gaps import fill_gaps, tell_unknown_parents_apart

if TYPE_CHECKING:
    from .agent import Agent


class Read(TypedDict):
    """The fields that every `Session` has."""

    agent: Agent[Any]
    origin: Origin
    entries: list[Entry]
    bad_lines: list[BadLine]
    stand_ins: dict[Entry, BadLine]
    invalid: list[InvalidRecord]
    unnamed: list[Entry]
    compactions: list[Compaction]


class Reading:
    """The state of reading one session. A subclass goes through `rows`, fills the lists, and then calls `finish`."""

    def __init__(self, agent: Agent[Any], origin: Origin) -> None:
        self.agent = agent
        self.origin = origin
        self.entries: list[Entry] = []
        self.bad_lines: list[BadLine] = []
        self.invalid: list[InvalidRecord] = []
        self.unnamed: list[Entry] = []
        self.compactions: list[Compaction] = []

    def rows(self) -> Iterator[Row]:
        """Yield every whole record, including those on damaged lines. The damage is added to `bad_lines`."""
        return read_rows(self.origin.source, self.bad_lines, self.agent.is_row)

    def finish(self) -> Read:
        """Add stand-ins for the rows that bad lines swallowed, and return the fields that every session has."""
        entries, stand_ins = fill_gaps(self.agent, self.origin.source, self.entries, self.unnamed, self.bad_lines)
        tell_unknown_parents_apart(entries)
        return Read(
            agent=self.agent,
            origin=self.origin,
            entries=entries,
            bad_lines=self.bad_lines,
            stand_ins=stand_ins,
            invalid=self.invalid,
            unnamed=self.unnamed,
            compactions=self.compactions,
        )
