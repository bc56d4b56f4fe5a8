"""The intended history: the conversation that the user had and did not discard.

It is found by a walk from the tip towards the root, which corrects each broken link on the way.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from ...adapter.gaps import is_torn
from ...adapter.loader import Context, pair_up
from ...core.chains import Chain
from ...core.entry import ASIDE, BOUNDARY, MESSAGES, PROMPT, REPLY, SUMMARY, Entry
from ..graph import Graph, subtree
from .breaks import Breaks
from .copies import newer_tip, old_copy_at_end
from .forks import Forks
from .retries import Retries
from .trail import NEARBY, Relink, Trail, is_cycle_end

__all__ = ["NEARBY", "History", "Relink", "intended"]


class History(NamedTuple):
    chain: list[Entry]  # root to tip, with the relinks applied
    context: Context  # what a flawless client would send
    relinks: dict[Entry, Relink]
    rejected_relinks: list[Relink]  # not applied, because the file speaks against them
    side_rows: list[Entry]  # the rows off the chain, and the bookkeeping after the chain's last message

    @property
    def rows(self) -> list[Entry]:
        return self.context.rows


def intended(graph: Graph, chosen: Entry | None = None) -> History:
    """The history that ends where the user left off, or at the end of the `chosen` row's branch."""
    tip, exact = (chosen, False) if chosen else graph.loader.last_tip(graph.main)
    if not tip:
        return History([], pair_up([]), {}, [], graph.rows)
    trail = Trail(graph)
    if not (exact or chosen):
        tip = _overtaken_by(trail, tip) or tip
    chain = graph.threaded.chain(tip)
    children = (row for row in graph.threaded.off(chain.trunk) if row.parent == tip.id)
    if not exact and any(chosen or child.start < tip.start for child in children):
        chain = graph.threaded.chain(tip := _end_of_branch(graph, tip))
        if not chosen and (newer := newer_tip(graph, chain, tip)):
            chain = graph.threaded.chain(tip := newer)
    copy = None if exact or chosen else old_copy_at_end(trail, chain, tip)
    if copy:
        chain = graph.threaded.chain(tip := copy.tip)
    _Walk(trail, copy.relink if copy else None).run(tip, chain)
    if trail.path and trail.path != chain.rows():
        chain = Chain.of(trail.path)
    relinks = {row: relink for row, relink in trail.relinks.items() if row in trail.visited}
    rejected_relinks = [relink for relink in trail.rejected_relinks if relink.row in trail.visited]
    context = graph.loader.context(chain, graph.threaded)
    return History(chain.rows()[::-1], context, relinks, rejected_relinks, graph.threaded.off(chain.trunk))


def _overtaken_by(trail: Trail, last: Entry) -> Entry | None:
    """The message on the line before the last, if a broken link hides that this message is the true end."""
    graph, at = trail.graph, trail.graph.position(last)
    row = graph.main[at - 1] if at else last
    is_loose = row.parent not in graph.by_id and (row.parent or row.kind == REPLY) and row.id != last.parent
    # Nobody rewinds and types a prompt within the instant of a reply.
    is_newer = row.time > last.time or (row.time == last.time and (row.kind, last.kind) == (REPLY, PROMPT))
    if not (is_loose and row.kind in (PROMPT, REPLY) and last.time and is_newer):
        return None
    return None if row.parent == last.parent or trail.spans_two_sessions(row, [last]) else row


def _end_of_branch(graph: Graph, row: Entry) -> Entry:
    """The last message among the row's descendants. That message may stand above the row in the file."""

    def later_children(parent: Entry) -> list[Entry]:
        return [child for child in graph.children(parent.id) if not is_cycle_end(child, parent)]

    below = [other for other in subtree(row, later_children) if other.kind in MESSAGES and other is not row]
    if any(other.id == row.parent for other in below):
        return row
    continued = {row}
    for message in below:
        parent = graph.threaded.parent(message)
        while parent and parent not in continued:
            continued.add(parent)
            parent = graph.threaded.parent(parent)
    end = next((message for message in reversed(below) if message not in continued), row)
    # Bookkeeping after the last message still belongs to the branch if it takes a message out of the context.
    last, cleared = subtree(end, later_children)[-1], graph.loader.cleared
    takes_out = cleared(graph.threaded.chain(last).rows()[::-1]) - cleared(graph.threaded.chain(end).rows()[::-1])
    return last if takes_out else end


class _Walk:
    def __init__(self, trail: Trail, to_old_copy: Relink | None) -> None:
        self.trail = trail
        self.to_old_copy = to_old_copy
        self.graph = trail.graph
        self.judges_forks = trail.graph.loader.rewinds_only_to_prompts
        self.breaks = Breaks(trail)
        self.retries = Retries(trail)
        self.forks = Forks(trail, self.retries.failed)

    def run(self, tip: Entry, written: Chain) -> None:
        """Walk from the tip. The trail stays empty if no link of the written chain needs a closer look."""
        trail, parent_of = self.trail, self.graph.threaded.parent
        suspects = self._forks_that_matter(written)
        row = tip if suspects != set() else None
        while row and row not in trail.visited:
            trail.path.append(row)
            trail.visited.add(row)
            if row.kind == BOUNDARY:
                break
            if suspects is None or trail.relinks:
                suspects = self._all_forks
            parent = parent_of(row)
            is_plain = parent and parent not in trail.visited and parent.id not in suspects
            row = parent if is_plain else self._examine(row)

    def _forks_that_matter(self, chain: Chain) -> set[str | None] | None:
        """The ids of the parents that need a close look; None if the written chain may be cut short.

        Most forks lead only to progress rows and parallel results, so a healthy file has few such parents or none.
        """
        graph, root = self.graph, chain.root
        compactions = graph.session.compactions
        is_whole = root.kind == BOUNDARY or ([root] == graph.main[:1] and root.parent not in graph.by_id)
        if not is_whole or (compactions and compactions[-1].row is not root):
            return None
        forks = set(self._always_examined)
        fork_of: dict[Entry | None, Entry | None] = {}
        for row in graph.threaded.off(chain.trunk) if self.judges_forks else ():
            if (row.start > root.start or row.id in graph.kept_links) and not row.flags & ASIDE:
                parent = graph.threaded.parent(row)
                fork = fork_of[row] = parent if parent in chain.trunk.rows else fork_of.get(parent)
                goes_on_with_the_fork = fork and row.reply and row.reply == fork.reply
                if row.kind in (PROMPT, SUMMARY) or (row.kind == REPLY and not goes_on_with_the_fork):
                    if not fork or fork.start > row.start:
                        return None
                    forks.add(fork.id)
        return forks

    @cached_property
    def _all_forks(self) -> set[str | None]:
        orphaned = (row.id for row in self.forks.orphans if row) if self.judges_forks else ()
        return {*self.graph.distant_children, *self._always_examined, *orphaned}

    @cached_property
    def _always_examined(self) -> set[str | None]:
        return {row.parent for row in (*self.retries.sends, *self.graph.session.stand_ins)}

    def _examine(self, row: Entry) -> Entry | None:
        """The next row towards the root, for a row whose link may be broken or may pass a fork."""
        if self.to_old_copy and row is self.to_old_copy.row:
            return self.trail.follow(self.to_old_copy)
        if (relink := self.retries.misplaced(row)) and self.trail.stays_in_session(relink):
            return self.trail.follow(relink)
        if (parent_id := self.graph.parent_id(row)) is None:
            return self.breaks.cross_null(row)
        if (parent := self.graph.by_id.get(parent_id)) and parent in self.trail.visited:
            return self.breaks.leave_cycle(parent)
        if self.judges_forks:
            if (
                parent
                and (relink := self.forks.skipped_compaction(row, parent))
                and self.trail.stays_in_session(relink)
            ):
                return self.trail.follow(relink)
            if end := self.forks.enter_stranded_branch(row, parent_id, parent):
                return end
        if parent and is_torn(row):
            return self.breaks.cross_torn(row, parent)
        return parent or self.breaks.cross_missing(row)
