"""Follow the parent links of rows. The loaders and the analysis mostly need the same chain, so each chain is cached."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from .entry import BOUNDARY, SENT, Entry

T = TypeVar("T")


class Trunk:
    """The part of a chain from its last message back to its root.

    Chains that differ only in the bookkeeping rows after that message share one trunk, and the results that `derive`
    caches for it.
    """

    def __init__(self, rows: dict[Entry, None]) -> None:
        self.rows = rows  # a set that keeps its order
        self._derived: dict[object, Any] = {}

    def derive(self, work: Callable[[Trunk, Index], T], index: Index) -> T:
        """Return `work(self, index)`, which is computed only once. `index` must be the index that made this trunk."""
        if work not in self._derived:
            self._derived[work] = work(self, index)
        result: T = self._derived[work]
        return result


class Chain(NamedTuple):
    """The rows from a tip back to a root, a compaction boundary, a missing parent or a cycle."""

    head: dict[Entry, None]  # the bookkeeping after the last message
    trunk: Trunk

    @classmethod
    def of(cls, tip_first: Iterable[Entry]) -> Chain:
        return cls({}, Trunk(dict.fromkeys(tip_first)))

    def holds(self, row: Entry) -> bool:
        return row in self.trunk.rows or row in self.head

    def rows(self) -> list[Entry]:
        """All rows of the chain, beginning with the tip."""
        return [*self.head, *self.trunk.rows]

    @property
    def root(self) -> Entry:
        return next(reversed(self.trunk.rows or self.head))


class Index:
    """Rows by id. As in every client, the last copy of an id wins."""

    def __init__(self, rows: list[Entry], links: Mapping[str, str] | None = None) -> None:
        self.rows = rows
        self.by_id = {row.id: row for row in rows}
        self.links = links or {}  # for a row's id, a parent id that overrides the one in the file
        self._trunks: dict[Entry | None, Trunk] = {}  # keyed by the trunk's last message

    @property
    def has_repeats(self) -> bool:
        return len(self.by_id) < len(self.rows)

    def parent(self, row: Entry) -> Entry | None:
        return None if row.kind == BOUNDARY else self.by_id.get(self.links.get(row.id) or row.parent or "")

    def chain(self, tip: Entry) -> Chain:
        head: dict[Entry, None] = {}
        row: Entry | None = tip
        while row and row.kind not in SENT and row not in head:
            head[row] = None
            row = self.parent(row)
        start = None if row in head else row
        if start not in self._trunks:
            self._trunks[start] = Trunk(self._walk(start))
        return Chain(head, self._trunks[start])

    def _walk(self, row: Entry | None) -> dict[Entry, None]:
        walked: dict[Entry, None] = {}
        if row and not self.links and not self.has_repeats:
            # A parent nearly always precedes its child, and one backward pass is faster than a lookup for each row.
            wanted: str | None = row.id
            for earlier in reversed(self.rows):
                if earlier.id == wanted:
                    walked[earlier] = None
                    wanted = earlier.parent
                    if wanted is None or earlier.kind == BOUNDARY:
                        break
            row = self.parent(next(reversed(walked))) if walked else row
        while row and row not in walked:
            walked[row] = None
            row = self.parent(row)
        return walked

    def off(self, trunk: Trunk) -> list[Entry]:
        """The rows that are not on the trunk."""
        return trunk.derive(_rows_off, self)


def _rows_off(trunk: Trunk, index: Index) -> list[Entry]:
    on = trunk.rows
    return [row for row in index.by_id.values() if row not in on]
