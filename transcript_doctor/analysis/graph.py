"""The graph of rows and their parents, with one row for each id."""

from __future__ import annotations

import os
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from copy import copy
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import Any

from ..adapter.abilities import RelinksKeptRows, owner_of
from ..adapter.loader import Loader
from ..core.chains import Index
from ..core.entry import ASIDE, FRESH, PROMPT, SUMMARY, Entry, by_position
from ..core.session import Session
from ..values import new_id


class Graph:
    """Holds three indexes of the rows.

    `written` has every row as the file gives it. `index` has one row for each id. `threaded` also links the rows that
    the last compaction keeps below its summary.
    """

    def __init__(self, session: Session, loader: Loader[Any]) -> None:
        self.session = session
        self.loader = loader
        self.rows = session.entries
        self.written = self.index = Index(self.rows)
        self.by_id = self.index.by_id
        self.repeats: dict[Entry, Entry] = {}  # for each surplus copy of a row, the copy that counts
        self.reused: list[Entry] = []  # different rows that took an id already in use
        self.renamed: dict[Entry, Entry] = {}  # for a row as written, its copy with reused ids replaced
        if self.written.has_repeats:
            self._settle_repeated_ids()
        self.main = [row for row in self.rows if not row.flags & ASIDE]
        self.kept_links = loader.kept_links(self.by_id) if isinstance(loader, RelinksKeptRows) else {}
        self.threaded = Index(self.rows, self.kept_links) if self.kept_links else self.index

    def _settle_repeated_ids(self) -> None:
        self.by_id = {}
        renamed: dict[str | None, str] = {}
        for row in self.rows:
            first = self.by_id.get(renamed.get(row.id, row.id))
            parent = renamed.get(row.parent, row.parent)
            if first and first.parent != parent and not self.session.same_content(first, row):
                renamed[row.id] = new_id(row.id, row.time, len(self.reused))
                self.reused.append(row)
                first = None
            if first and (first.parent == parent or not self._supersedes(row, first)):
                self.repeats[row] = first
                continue
            if first:
                self.repeats[first] = row
            if row.id in renamed or parent != row.parent:
                self.renamed[row] = mended = copy(row)
                mended.id, mended.parent = renamed.get(row.id, row.id), parent
                row = mended
            self.by_id[row.id] = row
        self.repeats = {surplus: self.by_id[counted.id] for surplus, counted in self.repeats.items()}
        self.rows = sorted(self.by_id.values(), key=by_position)
        self.index = Index(self.rows)

    def _supersedes(self, later: Entry, first: Entry) -> bool:
        """Whether the later copy of a row was written to keep the row after a compaction, and so replaces the first."""
        parent, boundary = self.by_id.get(later.parent or ""), self.boundary_before(later)
        return bool(parent and boundary and first.start < boundary.start <= parent.start)

    def counted(self, row: Entry) -> Entry:
        """The row that stands in the graph for a row as written, which may be a surplus copy or have a reused id."""
        return self.repeats.get(row) or self.renamed.get(row, row)

    def short_id(self, id: str) -> str:
        """The id's first eight characters if no other id begins with them, and otherwise the whole id."""
        return id[:8] if sum(other.startswith(id[:8]) for other in self.by_id) == 1 else id

    def boundary_before(self, row: Entry) -> Entry | None:
        compactions = self.session.compactions
        index = bisect_left(compactions, row.start, key=lambda compaction: compaction.row.start)
        return compactions[index - 1].row if index else None

    def restarts_between(self, earlier: Entry, later: Entry) -> bool:
        """Whether the file itself says that history starts afresh between the two rows, as after /clear."""
        at = bisect_right(self._fresh_starts, later.start, key=by_position)
        if at and (fresh := self._fresh_starts[at - 1]).start > earlier.start:
            is_old_copy = fresh.time and fresh.time < earlier.time  # the earlier row may have followed the original
            if not is_old_copy:
                return True
        return self.is_from_another_session(earlier, later)

    def is_from_another_session(self, earlier: Entry, opening: Entry) -> bool:
        """Whether `opening` begins this file's session at a root of its own, and `earlier` is another session's row.

        Only the file's name can show which of two sessions the user means to resume.
        """
        stranger, owner = owner_of(self.session, earlier), owner_of(self.session, opening)
        name = os.path.basename(self.session.path)
        if not (stranger and owner) or stranger in name or owner not in name:
            return False
        root = self.threaded.chain(opening).root
        # A session's id can change on resume, so newer rows with a broken link may be this one's own.
        may_descend = earlier.time >= root.time and self._first_broken_link < root.start
        is_above_the_root = root.parent is None and earlier.start < root.start
        return opening.kind in (PROMPT, SUMMARY) and is_above_the_root and not may_descend

    @cached_property
    def _first_broken_link(self) -> float:
        return next((row.start for row in self.main if row.parent and row.parent not in self.by_id), inf)

    @cached_property
    def _fresh_starts(self) -> list[Entry]:
        return [row for row in self.main if row.flags & FRESH]

    @cached_property
    def kept_tail(self) -> dict[Entry | None, Entry]:
        """The last row that the compaction keeps, keyed by the row under which the kept rows are threaded."""
        kept = [
            self.by_id[id] for id in self.kept_links if self.by_id[id].start < self.session.compactions[-1].row.start
        ]
        return {self.by_id[self.kept_links[kept[0].id]]: kept[-1]} if kept else {}

    def parent_id(self, row: Entry) -> str | None:
        return self.kept_links.get(row.id, row.parent)

    def position(self, row: Entry) -> int:
        return bisect_left(self.main, row.start, key=by_position)

    @cached_property
    def distant_children(self) -> dict[str | None, list[Entry]]:
        """Children by their parent's id, without the many that stand directly below their parent in the file."""
        jumping = [row for before, row in pairwise(self.main) if row.parent != before.id]
        relinked = [self.by_id[id] for id in self.kept_links]
        distant_children: dict[str | None, list[Entry]] = {}
        for row in dict.fromkeys(self.main[:1] + jumping + relinked):
            distant_children.setdefault(self.parent_id(row), []).append(row)
        return distant_children

    def children(self, id: str | None) -> list[Entry]:
        children = self.distant_children.get(id, [])
        if row := self.by_id.get(id or ""):
            index = self.position(row) + 1
            if (
                index < len(self.main)
                and (next_row := self.main[index]).parent == id
                and next_row.id not in self.kept_links
            ):
                return [next_row, *children]
        return children


def subtree(root: Entry, children: Callable[[Entry], Iterable[Entry]]) -> list[Entry]:
    """The row and its descendants in file order, except that none comes before its parent."""
    rows, places = [root], {root: root.start}
    for row in rows:
        for child in children(row):
            if child not in places:
                places[child] = max(child.start, places[row])
                rows.append(child)
    return sorted(rows, key=places.__getitem__)
