"""A model of Claude Code's loader: choose a tip, walk back, add what belongs to the chain."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection, Iterable
from itertools import pairwise

from ...adapter.loader import Client, Resumed
from ...core.chains import Chain, Index, Trunk
from ...core.entry import ASIDE, BOUNDARY, PROGRESS, REPLY, SENT, Entry
from .behaviours import (
    BRIDGES_MISSING_PARENT,
    COMPLETES_SKIMMED_REPLIES,
    DROPS_PROGRESS,
    KEEPS_INTERRUPTED_REPLY,
    STEPS_OVER_PROGRESS,
    Release,
)
from .context import lost_without, requests
from .flags import EPHEMERAL, UNKNOWN
from .session import ClaudeSession
from .skimming import Skim, Skims
from .tips import Times, TipChooser, drops
from .views import Views

_BRIDGE_SECONDS = 5

Link = tuple[Entry, Entry]  # a child and its parent


class Resumer:
    def __init__(self, session: ClaudeSession, written: Index) -> None:
        self.session = session
        self.written = written
        self.views = Views(session, written)
        self.skims = Skims(session)
        self.times = Times(written)

    def resume(self, client: Client, release: Release) -> Resumed:
        index = self.views.of(release)
        skimmed = self.skims.of(index, release)
        tip = TipChooser(self.session, self.times, release, index, skimmed).choose()
        chosen_by = (skimmed and skimmed.chosen_by) or tip
        if tip is None:
            return Resumed(client, tip=chosen_by)
        chain = index.chain(tip)
        skipped = _skipped(chain, index, release)
        misread = bool(skimmed and skimmed.misread)
        is_cut = chain.root.parent and chain.root.kind != BOUNDARY
        if skipped or misread or (is_cut and release.has(BRIDGES_MISSING_PARENT)):
            chain = self._walk(tip, release, index, skimmed)
        request = requests(chain, index)
        rows, unpaired, _ = request.sent_by(release)
        if unpaired and (reply := self._interrupted_reply(chain, unpaired)) and release.has(KEEPS_INTERRUPTED_REPLY):
            rows = [*rows, reply]
        left_out: list[Entry] = []
        unread = [row for row in request.companions if row not in skimmed.rows] if skimmed else []
        if unread and not release.has(COMPLETES_SKIMMED_REPLIES):
            left_out = lost_without(rows, unread)
        return Resumed(client, rows, chosen_by, skipped=skipped, left_out=left_out, misread=misread)

    def _interrupted_reply(self, chain: Chain, unpaired: set[str]) -> Entry | None:
        """The last message, if it is a reply that holds text beside calls that never got their results.

        A row with nothing but such a call is not modelled, since it adds no text to the conversation.
        """
        last = next((row for row in chain.trunk.rows if row.kind in SENT), None)
        if not (last and last.kind == REPLY and last.tools and unpaired.issuperset(last.tools)):
            return None
        return last if any(block.is_speech for block in self.session.blocks(last)) else None

    def _walk(self, tip: Entry, release: Release, index: Index, skimmed: Skim | None) -> Chain:
        """Walk back row by row. This is needed only if the release does not follow the chain as it is written."""
        parsed = dict.fromkeys(index.by_id.values())
        if skimmed and not skimmed.is_whole:
            parsed = {row: None for row in parsed if row in skimmed.rows}
        bridge = _Bridge(self.times.moments, parsed) if release.has(BRIDGES_MISSING_PARENT) else None
        rows: dict[Entry, None] = {}
        row: Entry | None = tip
        loaded = tip
        while row:
            rows[row] = None
            loaded = loaded if row.kind == PROGRESS else row
            if row.kind == BOUNDARY or not index.links.get(row.id, row.parent):
                break
            parent = index.parent(row)
            if not parent or parent in rows or parent not in parsed or _cannot_follow(release, row, parent):
                parent = bridge.nearest(loaded, rows) if bridge else None
            row = parent
        return Chain.of(rows)


def _cannot_follow(release: Release, child: Entry, parent: Entry) -> bool:
    is_earlier_progress = parent.kind == PROGRESS and parent.start < child.start
    return drops(release, parent) and not (is_earlier_progress and release.has(STEPS_OVER_PROGRESS))


def _skipped(chain: Chain, index: Index, release: Release) -> list[Entry]:
    """Rows of the chain whose parent this client neither loads nor steps over."""
    in_head = _links_to_bookkeeping(chain.head)
    links = chain.trunk.derive(_links_to_bookkeeping_of, index) + in_head
    if links and (not release.has(DROPS_PROGRESS) or release.has(STEPS_OVER_PROGRESS)):
        links = chain.trunk.derive(_odd_links_of, index) + _odd_links(in_head)
    return [child for child, parent in links if _cannot_follow(release, child, parent)]


def _links_to_bookkeeping_of(trunk: Trunk, index: Index) -> list[Link]:
    return _links_to_bookkeeping(trunk.rows)


def _links_to_bookkeeping(rows: Iterable[Entry]) -> list[Link]:
    """The links along a chain that lead to a progress row or an unknown row. Some release fails to follow each."""
    return [(child, parent) for child, parent in pairwise(rows) if parent.kind == PROGRESS or parent.flags & UNKNOWN]


def _odd_links_of(trunk: Trunk, index: Index) -> list[Link]:
    return _odd_links(trunk.derive(_links_to_bookkeeping_of, index))


def _odd_links(links: list[Link]) -> list[Link]:
    """Of the links to bookkeeping, those that even the releases which step over progress rows may not follow."""
    return [
        (child, parent) for child, parent in links if parent.flags & (EPHEMERAL | UNKNOWN) or parent.start > child.start
    ]


class _Bridge:
    """Finds the newest row, not yet on the chain, that is at most five seconds older than an orphan."""

    def __init__(self, moments: dict[Entry, float], rows: Collection[Entry]) -> None:
        self._moments = moments
        usable = [row for row in rows if row in moments and row.kind != PROGRESS and not row.flags & (ASIDE | UNKNOWN)]
        # Among equal times, the row written first comes last.
        self._rows = sorted(usable, key=moments.__getitem__, reverse=True)[::-1]
        self._skip: dict[int, int] = {}  # Shortcuts past rows that are already taken keep the search linear.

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
