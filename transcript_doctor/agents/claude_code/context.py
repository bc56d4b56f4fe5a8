"""Work out which rows Claude Code sends to the model for a given chain."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable

from ...adapter.loader import Context, pair_up
from ...core.chains import Chain, Index, Trunk
from ...core.entry import BOUNDARY, NOTICE, REPLY, RESULT, SENT, THINKING, Entry, by_position
from .behaviours import FINDS_RESULT_BY_CALL_ID, KEEPS_COPIES_APART, Release


class Requests:
    """The requests that different releases send for one trunk. Most are the same, so each is computed only once."""

    def __init__(self, trunk: Trunk, index: Index) -> None:
        # The index refers to this object, so keeping the index itself would make a reference cycle.
        self._chain, self._rows, self._by_id = trunk.rows, index.rows, index.by_id
        # Companions lie off the chain and belong with it: more of its replies, and the results that hang off their
        # calls. Parallel calls fork the graph, so healthy files have them too.
        self.companions, self._strays = _companions(trunk, index)
        self.revived = _revived(trunk, self.companions)
        self._known: dict[tuple[bool, bool], Context] = {}

    def flawless(self) -> Context:
        return self._request(bool(self._strays), bool(self.revived))

    def sent_by(self, release: Release) -> Context:
        return self._request(
            bool(self._strays) and release.has(FINDS_RESULT_BY_CALL_ID),
            bool(self.revived) and release.has(KEEPS_COPIES_APART),
        )

    def _request(self, with_strays: bool, without_revived: bool) -> Context:
        if (with_strays, without_revived) not in self._known:
            extra = self.companions + self._strays if with_strays else self.companions
            if without_revived:
                extra = [row for row in extra if row not in self.revived]
            self._known[with_strays, without_revived] = settle(_merge(self._chain, extra, self._rows, self._by_id))
        return self._known[with_strays, without_revived]


def requests(chain: Chain, index: Index) -> Requests:
    return chain.trunk.derive(Requests, index)


def _revived(trunk: Trunk, companions: list[Entry]) -> set[Entry]:
    """The companions from before the compaction that are found only because a later row reuses their reply id."""
    root = next(reversed(trunk.rows), None)
    if not root or root.kind != BOUNDARY or not (earlier := [row for row in companions if row.start < root.start]):
        return set()
    kept_replies = {row.reply for row in trunk.rows if row.start < root.start}
    parts = {row for row in earlier if row.reply and row.reply not in kept_replies}
    ids = {row.id for row in parts}
    return parts | {row for row in earlier if row.kind == RESULT and row.parent in ids}


def _companions(trunk: Trunk, index: Index) -> tuple[list[Entry], list[Entry]]:
    """The companions that every release finds, and the stray results that are found only by their call's id."""
    chain, spare = trunk.rows, index.off(trunk)
    parts = [row for row in spare if row.reply]
    if parts:
        replies = {row.reply for row in chain}
        parts = [row for row in parts if row.reply in replies]
    found, strays, is_part = [], [], set(parts)
    for row in spare:
        if row.kind == RESULT:
            parent = index.by_id.get(row.parent or "")
            if not parent or parent.kind not in (REPLY, NOTICE):
                strays.append(row)
            elif parent in chain or parent in is_part:
                found.append(row)
    if strays:
        open_calls = pair_up([*chain, *parts, *found]).unpaired
        strays = list({row.tools[0]: row for row in strays if row.tools[0] in open_calls}.values())
    return parts + found, strays


def _merge(trunk: dict[Entry, None], extra: list[Entry], rows: list[Entry], by_id: dict[str, Entry]) -> list[Entry]:
    """The chain from its root, with each companion after the row of the chain that it hangs from."""
    after: dict[Entry | None, list[Entry]] = {}
    anchors: dict[Entry | None, Entry | None] = {}
    for row in extra:
        parent = by_id.get(row.parent or "")
        if not (anchor := parent if parent in trunk else anchors.get(parent)):
            anchor = _nearest(rows, trunk, row)
        anchors[row] = anchor
        after.setdefault(anchor, []).append(row)
    if not after:
        return [row for row in reversed(trunk) if row.kind in SENT]
    merged = []
    for row in reversed(trunk):
        if row.kind in SENT:
            merged.append(row)
        if row in after:
            merged += after[row]
    return merged + after.get(None, [])


def _nearest(rows: list[Entry], trunk: dict[Entry, None], row: Entry) -> Entry | None:
    """For a row whose parent is missing, the nearest row of the chain that was written shortly before it."""
    end = bisect_left(rows, row.start, key=by_position)
    return next((other for other in rows[max(0, end - 50) : end][::-1] if other in trunk), None)


def settle(rows: list[Entry]) -> Context:
    """The request for these rows, without what the client drops because the API would refuse it.

    The client drops unpaired calls and results, and replies that hold only thinking.
    """
    context = pair_up(rows)
    if unpaired := context.unpaired:
        rows = [row for row in rows if not (row.tools and unpaired.issuperset(row.tools))]
    if orphans := _lone_thinking(rows):
        rows = [row for row in rows if row not in orphans]
    return context._replace(rows=rows)


def _lone_thinking(rows: list[Entry]) -> set[Entry]:
    # The rest of a reply nearly always comes right after its thinking, so the other rows rarely need a search.
    doubtful = [
        row
        for row, following in zip(rows, [*rows[1:], None], strict=False)
        if row.flags & THINKING
        and not (following and row.reply and following.reply == row.reply and not following.flags & THINKING)
    ]
    with_more = {row.reply for row in rows if not row.flags & THINKING} - {None} if doubtful else set()
    return {row for row in doubtful if row.reply not in with_more}


def lost_without(rows: Iterable[Entry], companions: list[Entry]) -> list[Entry]:
    """The rows that drop out of a request if these companions are not loaded."""
    tools, gone = {tool for row in companions for tool in row.tools}, set(companions)
    return [row for row in rows if row in gone or (row.tools and row.tools[0] in tools and tools.issuperset(row.tools))]
