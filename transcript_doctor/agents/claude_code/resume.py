"""A model of Claude Code's loader: choose a tip, walk back, add what belongs to the chain."""

from __future__ import annotations

import itertools
from bisect import bisect_right
from collections.abc import Collection, Iterable
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from ...core.chains import Chain, Index, Trunk
from ...core.entry import ASIDE, BOUNDARY, PROGRESS, Entry
from ...core.loader import Client, Resumed
from ...values import moment
from .clients import EPHEMERAL, GENERATIONS, LARGE, REFORMATTED, TURN, UNKNOWN, Generation, generation_of
from .context import companions, lost_without, request
from .session import ClaudeSession

_BRIDGE_SECONDS = 5
_UNLOADED = EPHEMERAL | UNKNOWN
_TIME_LENGTH = len("2026-03-22T10:00:00.000Z")


class Shortcut(NamedTuple):
    """In a large file, the only rows that get parsed."""

    rows: set[Entry]
    chosen_by: Entry | None  # the last line, unless a pointer has the last word
    misread: bool = False


class Resumer:
    def __init__(self, session: ClaudeSession, index: Index) -> None:
        self.session = session
        self.written = index
        self._views: dict[bool, Index] = {}

    def resume(self, client: Client) -> Resumed:
        generation = generation_of(client)
        index = self._view(generation)
        shortcut = None
        if self.session.source.size > LARGE and not self.session.kept:
            shortcut = self._pointer_shortcut if generation.uses_pointer else self._prefix_shortcut
        tip = (
            self._last(generation, index, shortcut)
            if generation.uses_pointer
            else self._newest(generation, index, shortcut)
        )
        chosen_by = (shortcut and shortcut.chosen_by) or tip
        if tip is None:
            return Resumed(client, tip=chosen_by)
        chain = index.chain(tip)
        if generation.uses_pointer and not chain.trunk.rows and not any(row.flags & TURN for row in chain.head):
            # A tip that leads to no message gives way to the newest message.
            turns = (row for row in self._newest_first if row.flags & (TURN | ASIDE) == TURN and row.id in index.by_id)
            chain = index.chain(tip := next(turns, tip))
        skipped = _skipped(chain, index, generation)
        misread = bool(shortcut and shortcut.misread)
        is_cut = chain.root.parent and chain.root.kind != BOUNDARY
        if skipped or misread or (is_cut and generation.uses_pointer):
            chain = self._walk(tip, generation, index, shortcut if misread else None)
        rows = request(chain, index, generation.heals_records).rows
        left_out: list[Entry] = []
        if shortcut and not generation.heals_records:
            unread = [row for row in companions(chain, index) if row not in shortcut.rows]
            left_out = lost_without(rows, unread) if unread else []
        return Resumed(client, rows, chosen_by, skipped=skipped, left_out=left_out, misread=misread)

    # Which rows the client has

    def _view(self, generation: Generation) -> Index:
        """The rows left once compactions are applied, with the kept ones threaded back in."""
        use_list = generation.uses_pointer and self.session.kept is not None
        if use_list not in self._views:
            self._views[use_list] = self._apply_compactions(use_list)
        return self._views[use_list]

    def _apply_compactions(self, use_list: bool) -> Index:
        compactions, kept, by_id = self.session.compactions, self.session.kept, self.written.by_id
        ids = kept.ids(by_id, use_list) if kept else []
        prunes = self.session.source.size > LARGE or any(compaction.keeps_rows for compaction in compactions)
        if not compactions or ids is None or not prunes or compactions[-1].row.id not in by_id:
            return self.written
        floor, spared = compactions[-1].row.start, set(ids)
        index = Index([row for row in self.written.rows if row.start >= floor or row.id in spared])
        index.links = kept.links(ids, index.by_id) if kept else {}
        return index

    @cached_property
    def _pointer_shortcut(self) -> Shortcut | None:
        """From 2.1.146: the chains of the last line and of the pointer, unless one has a missing parent."""
        index = self._view(GENERATIONS[-1])
        last = next((row for row in reversed(index.rows) if not row.flags & ASIDE), None)
        pointed = index.by_id.get(self.session.pointer.id) if self.session.pointer else None
        chains = [index.chain(tip) for tip in (last, pointed) if tip]
        if not last or any(chain.root.parent and chain.root.parent not in index.by_id for chain in chains):
            return None
        return Shortcut(
            set().union(*(part for chain in chains for part in (chain.head, chain.trunk.rows))),
            None if pointed else last,
        )

    @cached_property
    def _prefix_shortcut(self) -> Shortcut | None:
        """Before 2.1.146: the chain of the last line, if that spares parsing half of the bytes."""
        index, compactions = self._view(GENERATIONS[0]), self.session.compactions
        size = self.session.source.size - (compactions[-1].row.start if compactions else 0)
        last = next((row for row in reversed(index.rows) if not row.flags & (ASIDE | REFORMATTED)), None)
        if not last or size <= LARGE:
            return None
        chain, reformatted = index.chain(last).rows(), []
        if self.session.has_reformatted:
            chain = list(itertools.takewhile(lambda row: not row.flags & REFORMATTED, chain))
            reformatted = [row for row in index.rows if row.flags & REFORMATTED]
        if 2 * sum(map(attrgetter("size"), chain)) > size:
            return None
        return Shortcut({*chain, *reformatted}, last, misread=bool(reformatted))

    # Choosing the tip

    def _eligible(
        self, rows: Iterable[Entry], generation: Generation, index: Index, shortcut: Shortcut | None
    ) -> Entry | None:
        for row in filter(shortcut.rows.__contains__, rows) if shortcut else rows:
            if not (row.flags & ASIDE or _drops(generation, row)) and index.by_id.get(row.id) is row:
                return row
        return None

    def _newest(self, generation: Generation, index: Index, shortcut: Shortcut | None) -> Entry | None:
        if not self.session.writer and len(set(self._moments.values())) < len(self.written.by_id):
            return self._eligible(reversed(index.rows), generation, index, shortcut)
        rows = iter(self._newest_first)
        while (row := self._eligible(rows, generation, index, shortcut)) and moment(row.time) is None:
            pass
        return row

    @cached_property
    def _newest_first(self) -> list[Entry]:
        """The sort is stable, so the first wins a tie. Times in the client's own form compare as text."""
        rows = self.written.by_id.values()
        times = "".join(map(attrgetter("time"), rows))
        if len(times) == _TIME_LENGTH * len(rows) and not times[_TIME_LENGTH - 1 :: _TIME_LENGTH].strip("Z"):
            return sorted(rows, key=attrgetter("time"), reverse=True)
        return sorted(rows, key=lambda row: moment(row.time) or 0.0, reverse=True)

    def _last(self, generation: Generation, index: Index, shortcut: Shortcut | None) -> Entry | None:
        last, pointer = self._eligible(reversed(index.rows), generation, index, shortcut), self.session.pointer
        if last and generation.heals_records and index.has_repeats:
            # From an old row that is repeated at the end, this generation goes on to the last row below it.
            below = {last.id: last}
            for row in index.by_id.values():
                if row.parent in below:
                    below[row.id] = row
            last = self._eligible(reversed(below.values()), generation, index, shortcut)
        if not (last and pointer and pointer.id in index.by_id):
            return last
        pointed = self._eligible([index.by_id[pointer.id]], generation, index, shortcut)
        if not pointed or pointed is last or pointer.explicit:
            return pointed or last
        if index.links and not pointed.flags & TURN and not generation.heals_records:
            return last
        return last if index.chain(last).holds(pointed) else pointed

    # Walking back

    def _walk(self, tip: Entry, generation: Generation, index: Index, shortcut: Shortcut | None) -> Chain:
        """The walk in full, for a chain that this client does not follow as written."""
        bridge = _Bridge(self._moments, index.by_id.values()) if generation.uses_pointer else None
        rows: dict[Entry, None] = {}
        row: Entry | None = tip
        loaded = tip
        while row:
            rows[row] = None
            loaded = loaded if row.kind == PROGRESS else row
            if row.kind == BOUNDARY or not index.links.get(row.id, row.parent):
                break
            parent = index.parent(row)
            if (
                not parent
                or parent in rows
                or _loses(generation, row, parent)
                or (shortcut and parent not in shortcut.rows)
            ):
                parent = bridge.nearest(loaded, rows) if bridge else None
            row = parent
        return Chain.of(rows)

    @cached_property
    def _moments(self) -> dict[Entry, float]:
        return {row: seconds for row in self.written.by_id.values() if (seconds := moment(row.time)) is not None}


def _drops(generation: Generation, row: Entry) -> bool:
    return bool(row.flags & _UNLOADED) or (row.kind == PROGRESS and not generation.loads_progress)


def _loses(generation: Generation, child: Entry, parent: Entry) -> bool:
    steps_over = parent.kind == PROGRESS and not generation.loads_progress and parent.start < child.start
    return _drops(generation, parent) and not steps_over


def _skipped(chain: Chain, index: Index, generation: Generation) -> list[Entry]:
    """Rows of the chain whose parent this client neither loads nor steps over."""
    links = chain.trunk.derive(_odd_links_of, index) + _odd_links(chain.head)
    return [child for child, parent in links if _loses(generation, child, parent)]


def _odd_links_of(trunk: Trunk, index: Index) -> list[tuple[Entry, Entry]]:
    return _odd_links(trunk.rows)


def _odd_links(rows: Iterable[Entry]) -> list[tuple[Entry, Entry]]:
    """The children and parents along a chain that some generation may fail to connect."""
    return [
        (child, parent)
        for child, parent in itertools.pairwise(rows)
        if parent.flags & _UNLOADED or (parent.kind == PROGRESS and parent.start > child.start)
    ]


class _Bridge:
    """Finds the newest row, not yet on the chain, that is at most five seconds older than an orphan."""

    def __init__(self, moments: dict[Entry, float], rows: Collection[Entry]) -> None:
        self._moments = moments
        usable = [row for row in rows if row in moments and row.kind != PROGRESS and not row.flags & (ASIDE | UNKNOWN)]
        self._rows = sorted(usable, key=moments.__getitem__, reverse=True)[::-1]  # of equals, the first is last
        self._skip: dict[int, int] = {}  # over rows already taken, so that equal times stay linear

    def nearest(self, orphan: Entry, taken: Collection[Entry]) -> Entry | None:
        if (seconds := self._moments.get(orphan)) is None:
            return None
        start = index = bisect_right(self._rows, seconds, key=self._moments.__getitem__) - 1
        while index >= 0 and self._rows[index] in taken:
            index = self._skip.get(index, index - 1)
        if index < start:
            self._skip[start] = index
        found = self._rows[index] if index >= 0 else None
        return found if found and round(seconds - self._moments[found], 3) <= _BRIDGE_SECONDS else None
