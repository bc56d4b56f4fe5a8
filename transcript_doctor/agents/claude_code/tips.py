"""The row from which a release starts its walk."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from operator import attrgetter

from ...analysis.graph import subtree
from ...core.chains import Index, Trunk
from ...core.entry import ASIDE, PROGRESS, RESULT, Entry
from ...values import moment
from .behaviours import (
    DROPS_PROGRESS,
    FOLLOWS_POINTER,
    IGNORES_ONLY_LEAF,
    PASSES_STALE_POINTER,
    STARTS_AT_LAST_LINE,
    SURVIVES_REPEATED_ROWS,
    Release,
)
from .flags import EPHEMERAL, TURN, UNKNOWN
from .session import ClaudeSession
from .skimming import Skim

_TIME_LENGTH = len("2026-03-22T10:00:00.000Z")


def drops(release: Release, row: Entry) -> bool:
    return bool(row.flags & (EPHEMERAL | UNKNOWN)) or (row.kind == PROGRESS and release.has(DROPS_PROGRESS))


class Times:
    """The rows' timestamps, parsed and sorted once for all releases."""

    def __init__(self, written: Index) -> None:
        self._rows = written.by_id.values()

    @cached_property
    def moments(self) -> dict[Entry, float]:
        return {row: seconds for row in self._rows if (seconds := moment(row.time)) is not None}

    @cached_property
    def are_distinct(self) -> bool:
        return len(set(self.moments.values())) == len(self._rows)

    @cached_property
    def newest_first(self) -> list[Entry]:
        """The sort is stable, so the first wins a tie. Times in the client's own form compare as text."""
        times = "".join(map(attrgetter("time"), self._rows))
        if len(times) == _TIME_LENGTH * len(self._rows) and not times[_TIME_LENGTH - 1 :: _TIME_LENGTH].strip("Z"):
            return sorted(self._rows, key=attrgetter("time"), reverse=True)
        return sorted(self._rows, key=lambda row: moment(row.time) or 0.0, reverse=True)


class TipChooser:
    def __init__(self, session: ClaudeSession, times: Times, release: Release, index: Index, skim: Skim | None) -> None:
        self.session = session
        self.times = times
        self.release = release
        self.index = index
        self.skim = skim

    def choose(self) -> Entry | None:
        last = next(self._eligible(reversed(self.index.rows)), None)
        if not last:
            return None
        return self.release.either(STARTS_AT_LAST_LINE, lambda: self._by_time(last), lambda: self._by_line(last))

    def _by_time(self, last: Entry) -> Entry | None:
        # No client wrote this file, so its times mean nothing.
        if not self.session.writer and not self.times.are_distinct:
            return last
        return next((row for row in self._eligible(self.times.newest_first) if moment(row.time) is not None), None)

    def _by_line(self, last: Entry) -> Entry | None:
        return self._with_messages(self._by_pointer(last) or self._end_below(last))

    def _parsed(self, rows: Iterable[Entry]) -> Iterable[Entry]:
        return filter(self.skim.rows.__contains__, rows) if self.skim else rows

    def _eligible(self, rows: Iterable[Entry]) -> Iterator[Entry]:
        for row in self._parsed(rows):
            if not row.flags & ASIDE and self.index.by_id.get(row.id) == row and not drops(self.release, row):
                yield row

    def _by_pointer(self, last: Entry) -> Entry | None:
        """The tip according to the pointer; None if the release ignores the pointer.

        If the conversation went on past the row that the pointer names, the tip is the last line.
        """
        index, pointer = self.index, self.session.pointer
        if not pointer or pointer.id not in index.by_id:
            return None
        if not (pointed := next(self._eligible([index.by_id[pointer.id]]), None)):
            return None
        tip = pointed
        if not pointer.explicit and pointed != last:
            if self.session.kept and index.links and not pointed.flags & TURN:
                return None
            is_passed = index.chain(last).holds(pointed)
            if is_passed or (self._share_a_batch(pointed, last) and self.release.has(PASSES_STALE_POINTER)):
                tip = last
        if tip == last and not self._has_children(last):  # all releases agree
            return last
        return tip if self.release.has(FOLLOWS_POINTER) else None

    def _share_a_batch(self, pointed: Entry, last: Entry) -> bool:
        """Whether the pointer lies among the parallel calls of one reply, and the turn went on from another of them."""
        call = next((row for row in self.index.chain(pointed).trunk.rows if row.kind != RESULT), None)
        if not call or not call.reply:
            return False
        went_on = self.index.chain(last).trunk.rows
        calls = {tool for row in went_on if row.reply == call.reply for tool in row.tools}
        return any(row.kind == RESULT and not calls.isdisjoint(row.tools) for row in went_on)

    def _end_below(self, last: Entry) -> Entry:
        """The tip, given the last line. That line has descendants if it repeats an old row or was written late."""
        if not self._has_children(last):
            return last
        children: dict[Entry | None, list[Entry]] = {}
        for row in self._parsed(self.index.off(self.index.chain(last).trunk)):
            children.setdefault(self.index.parent(row), []).append(row)
        leaves = self._leaves(subtree(last, lambda row: children.get(row, ())))
        if leaves in ([], [last]):
            return last
        if self.release.has(SURVIVES_REPEATED_ROWS):
            return max(reversed(leaves), key=lambda row: moment(row.time) or 0.0)
        is_only_leaf = not self.release.has(IGNORES_ONLY_LEAF) and len(self._leaves(self.index.rows)) == 1
        return leaves[0] if is_only_leaf else last

    def _has_children(self, row: Entry) -> bool:
        return row.id in self.index.chain(row).trunk.derive(_parents_of_side_rows, self.index)

    def _leaves(self, rows: list[Entry]) -> list[Entry]:
        eligible = list(self._eligible(rows))
        continued: set[Entry] = set()
        for row in eligible:
            parent = self.index.parent(row)
            while parent and parent not in continued:
                continued.add(parent)
                parent = self.index.parent(parent)
        return [row for row in eligible if row not in continued]

    def _with_messages(self, tip: Entry) -> Entry:
        """The tip itself or, if its chain holds no message, the newest message."""
        chain = self.index.chain(tip)
        if chain.trunk.rows or any(row.flags & TURN for row in chain.head):
            return tip
        turns = (row for row in self.times.newest_first if row.flags & (TURN | ASIDE) == TURN)
        return next((row for row in turns if row.id in self.index.by_id), tip)


def _parents_of_side_rows(trunk: Trunk, index: Index) -> set[str | None]:
    return {row.parent for row in index.off(trunk)}
