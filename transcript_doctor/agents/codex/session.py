"""A rollout as it was read, with what it inherits and what Codex has stored about it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ...adapter.requests import FailedRequest
from ...core.entry import FIRST_FORMAT_FLAG, Entry, by_position
from ...core.session import Origin, Session
from ...values import Record
from .bases import Ancestry
from .copies import UnevenTurn
from .header import Header
from .numbering import Anchor, Numbered
from .places import Name
from .state import Indexed, shown_items

KEPT = FIRST_FORMAT_FLAG  # an item inside a compaction's row


@dataclass(frozen=True, eq=False)
class Detached(Origin):
    """A rollout that was put together in memory. It inherits nothing, and no stored offset points into it."""

    added_lines: int = 0  # how many lines were added before the rollout's own first line
    notes: tuple[str, ...] = ()  # tell the user what is missing from it
    ancestry: Ancestry | None = None  # keeps open the files that `source` reads


class Surroundings(NamedTuple):
    """What Codex's databases and settings say of the thread. All fields are empty for a file outside its folder."""

    home: str = ""
    cursor: Anchor | None = None
    indexed: Indexed | None = None
    is_superseded: bool = False
    index_is_dead: bool = False  # the index names a file that does not exist
    index_is_behind: bool = False  # the index names a segment from before this one
    unknown_provider: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class CodexSession(Session):
    file_name: Name | None
    header: Header
    header_problem: str
    other_threads: list[Header]  # the headers of other threads that were joined on, after messages of this one
    facts: Record  # the header's fields, corrected from the file's other rows and its name
    is_paginated: bool
    numbering: list[Numbered]  # empty in a legacy rollout
    illegible_items: list[str]  # the ids of history view items in rows that Codex cannot read
    uneven_turns: list[UnevenTurn]
    ancestry: Ancestry
    surroundings: Surroundings
    rollbacks: dict[Entry, int]  # for each rollback, the number of prompts that it takes back
    replaced: dict[Entry, Entry]  # for each compaction, the last row of the history that it replaced
    provider: str
    failures: list[FailedRequest]  # the failed requests since the model last answered
    tokens: float

    @property
    def is_detached(self) -> bool:
        return isinstance(self.origin, Detached)

    def raw(self, row: Entry) -> bytes:
        return super().raw(row) if row.start >= 0 else self.ancestry.read(row.start, row.end)

    def entries_between(self, start: int, end: int) -> list[Entry]:
        first, last = (bisect_left(self.entries, offset, key=by_position) for offset in (start, end))
        return self.entries[first:last]

    def count_unshown(self, items: Iterable[str]) -> int:
        """How many of these items the history view does not hold already."""
        ids, home = list(items), self.surroundings.home
        shown = shown_items(home, self.file_name.rollout) if ids and home and self.file_name else None
        return sum(id not in (shown or ()) for id in ids)

    def unnumbered_last_row(self) -> Numbered | None:
        last = next((row for row in reversed(self.numbering) if row.is_legible), None)
        return last if last and last.ordinal is None else None
