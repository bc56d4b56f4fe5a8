"""The state of a walk from the tip, and what can be seen from where it stands."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple

from ...core.entry import PROGRESS, Entry, by_position
from ..graph import Graph

NEARBY = 200  # rows; bounds each look around, which keeps the walk linear on any shape


class Mend(NamedTuple):
    """`row` belongs under `parent`, not where the file puts it."""

    cause: Literal["missing", "null", "cycle", "retry", "stranded", "compaction"]
    row: Entry
    parent: Entry | None
    sure: bool = True
    evidence: Entry | None = None


class Trail:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.path: list[Entry] = []  # tip first
        self.seen: set[Entry] = set()
        self.mends: dict[Entry, Mend] = {}
        self.doubt: Mend | None = None  # a root that may be a break, but was taken as a fresh start

    def follow(self, mend: Mend) -> Entry | None:
        """Note the mend, and return the row that the walk goes to."""
        self.mends[mend.row] = mend
        return self.graph.kept_tail.get(mend.parent, mend.parent)

    def back_up_to(self, length: int) -> None:
        self.seen.difference_update(self.path[length:])
        del self.path[length:]

    def ahead(self) -> Iterator[Entry]:
        """The rows already walked, from the present one towards the tip."""
        return islice(reversed(self.path), NEARBY)

    def above(self, row: Entry) -> Iterator[Entry]:
        """The row's ancestors as they are written, nearest first."""
        for _ in range(NEARBY):
            if not (parent := self.graph.threaded.parent(row)):
                return
            yield (row := parent)

    def written_before(self, row: Entry) -> Iterator[Entry]:
        """The rows that could be its parent, nearest first. Not progress, which some clients drop."""
        start = bisect_left(self._linkable, row.start, key=by_position)
        return (self._linkable[index] for index in range(start - 1, max(-1, start - NEARBY), -1))

    def behind(self, row: Entry) -> Iterator[Entry]:
        return (earlier for earlier in self.written_before(row) if earlier not in self.seen)

    def preceding(self, row: Entry) -> Entry | None:
        """The nearest earlier row that does not lead straight back to the trail."""
        by_id = self.graph.by_id
        return next((earlier for earlier in self.behind(row) if by_id.get(earlier.parent or "") not in self.seen), None)

    @cached_property
    def _linkable(self) -> list[Entry]:
        return [row for row in self.graph.main if row.kind != PROGRESS]


def first(rows: Iterable[Entry], kinds: Collection[str]) -> Entry | None:
    return next((row for row in rows if row.kind in kinds), None)
