"""Old rows whose originals are lost, and of which only a copy at the end of the file is left."""

from __future__ import annotations

from typing import NamedTuple

from ...core.chains import Chain
from ...core.entry import MESSAGES, REPLY, Entry
from ...core.fix import Waiver
from ..graph import Graph
from .evidence import request_growth
from .trail import Doubt, Relink, Trail, first

_BY_TIME_ALONE = Doubt(Waiver.REVIVES, "only the times show that those rows are a copy of older ones")


class OldCopy(NamedTuple):
    tip: Entry  # the true end of the conversation, which stands just above the copy
    relink: Relink  # puts the newer rows after the copy


def old_copy_at_end(trail: Trail, last: Chain, end: Entry) -> OldCopy | None:
    """Recognise a last chain that is cut off, and wholly older than the chain above it, which is cut off too.

    `end` is the tip of `last`. Linking the two chains in file order would put the older turns after the newer ones.
    """
    graph = trail.graph
    if not _is_cut_off(trail, last) or not (above := next(trail.written_before(last.root), None)):
        return None
    newer = graph.threaded.chain(above)
    if not _is_cut_off(trail, newer) or newer.root is last.root or trail.spans_two_sessions(above, last.rows()):
        return None
    old_rows, new_rows = last.rows(), newer.rows()[::-1]
    closing, opening = first(old_rows, MESSAGES), first(new_rows, MESSAGES)
    if not (closing and opening and "" < closing.time < opening.time):
        return None
    growth = request_growth(graph.session, first(old_rows, {REPLY}), first(new_rows, {REPLY}))
    if growth is not None and growth <= 0:  # the clock was set back, and the file's order is right
        return None
    return OldCopy(above, Relink("missing", newer.root, end, _BY_TIME_ALONE))


def newer_tip(graph: Graph, branch: Chain, end: Entry) -> Entry | None:
    """The true tip, if the file's last row is a copy whose branch the user had left by a rewind or a compaction.

    `end` is the tip of that `branch`. The true tip is later than `end` both in the file and in time.
    """
    on_the_branch = set(branch.rows())
    later = [row for row in graph.main if row.start > end.start and row.time > end.time and row not in on_the_branch]
    tip, _ = graph.loader.last_tip(later)
    return tip if end.time else None


def _is_cut_off(trail: Trail, chain: Chain) -> bool:
    return chain.root.parent is not None and chain.root.parent not in trail.graph.by_id
