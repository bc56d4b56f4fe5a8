"""Tell a rewind from an accident. A user can rewind only to just before one of their own prompts."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import chain

from ...core.entry import (
    COMMAND,
    FAILED,
    FRESH,
    LATE,
    MESSAGES,
    PROMPT,
    REPLY,
    RESULT,
    SENT,
    THINKING,
    UNREADABLE,
    Entry,
    by_position,
)
from ...core.fix import Waiver
from ..graph import subtree
from .evidence import context_grew, ends_a_turn, runs_backwards
from .trail import NEARBY, Relink, Trail, first


class Forks:
    def __init__(self, trail: Trail, failed_sends: Collection[Entry]) -> None:
        self.trail = trail
        self.graph = trail.graph
        self.failed_sends = failed_sends
        self._unexamined: dict[str, list[Entry]] = {}

    @cached_property
    def orphans(self) -> dict[Entry | None, list[Entry]]:
        """Rows with a broken link, by the row before them: a stranded branch may have a break of its own."""
        graph = self.graph
        broken = [rows[0] for id, rows in graph.distant_children.items() if id and id not in graph.by_id]
        broken += [root for root in graph.children(None) if root.kind in (REPLY, RESULT)]
        broken += [
            row
            for id, rows in graph.distant_children.items()
            for row in rows
            if _is_younger(graph.by_id.get(id or ""), row)
        ]
        orphans: dict[Entry | None, list[Entry]] = {}
        for row in broken:
            before = next(self.trail.written_before(row), None)
            if before and not row.flags & FRESH and self._may_follow(before, row):
                orphans.setdefault(before, []).append(row)
        return orphans

    def _may_follow(self, before: Entry, row: Entry) -> bool:
        onwards = self.trail.written_from(row)
        return not self.trail.spans_two_sessions(before, onwards) and not runs_backwards(
            self.trail.written_before(row), onwards
        )

    def skipped_compaction(self, row: Entry, parent: Entry) -> Relink | None:
        graph = self.graph
        boundary = graph.boundary_before(row)
        if not boundary or boundary.start < parent.start or parent.id in graph.kept_links:
            return None
        following = first(self.trail.written_from(parent)[1:], MESSAGES)
        if following and following.kind == PROMPT and following.start < boundary.start and not row.flags & LATE:
            return None  # a rewind to before the compaction
        crossing = (child for child in graph.children(parent.id) if child.start > boundary.start)
        eldest = min(crossing, key=by_position, default=row) if row.kind == PROMPT else row
        is_old_copy = runs_backwards(self.trail.written_before(eldest), self.trail.written_from(eldest))
        return Relink(
            "compaction", row, self.trail.likely_parent(eldest), Waiver.REVIVES if is_old_copy else None, boundary
        )

    def enter_stranded_branch(self, row: Entry, parent_id: str, parent: Entry | None) -> Entry | None:
        """Splice in a branch that forks off beside `row` by accident, and return its end."""
        trail = self.trail
        if parent_id not in self._unexamined:
            children = self.graph.children(parent_id) + self.orphans.get(parent, [])
            self._unexamined[parent_id] = sorted(children, key=by_position)
        siblings = self._unexamined[parent_id]
        while siblings:
            sibling = siblings.pop()
            if sibling in trail.visited or self._was_summarised(sibling):
                continue
            branch = subtree(sibling, self._unwalked_children)
            turns = self._own_turns(branch, parent)
            stranded = _with_results([other for other in turns if other.kind != COMMAND], branch)
            # A branch that holds the parent is no branch but a cycle, which the walk will come to.
            if not stranded or parent in branch or not self._is_accident(row, branch, turns[0], stranded):
                continue
            if self._splice_in(parent, stranded):
                return stranded[-1]
        return None

    def _splice_in(self, parent: Entry | None, stranded: list[Entry]) -> bool:
        """False if the file speaks against it."""
        trail = self.trail
        length = len(trail.path) - self._rows_in_exchange(parent)
        if not length:
            trail.back_up_to(None)
            return True
        relink = Relink("stranded", trail.path[length - 1], stranded[-1], evidence=stranded[0])
        if not trail.stays_in_session(relink):
            return False
        onwards = trail.path[max(0, length - NEARBY) : length][::-1]
        if not _is_late(relink.row, stranded) and self._was_left_on_purpose(parent, stranded, onwards):
            trail.reject(relink, Waiver.REVIVES)
            return False
        trail.back_up_to(relink.row)
        if self._fits_before_the_rest(stranded):
            is_proven = not runs_backwards(reversed(stranded), onwards)  # or the rest is a copy of older rows
        else:
            is_proven = not first(stranded, {PROMPT})
        trail.follow(relink if is_proven else relink._replace(risk=Waiver.REVIVES))
        return True

    def _was_left_on_purpose(self, parent: Entry | None, stranded: list[Entry], onwards: list[Entry]) -> bool:
        """A rewound branch that has lost its prompt looks stranded. The size of the next request tells them apart."""
        grew = context_grew(self.graph.session, first(reversed(stranded), {REPLY}), first(onwards, {REPLY}))
        if grew is not None:
            return not grew
        # Failing that: whether it begins with an answer to nothing, at a place to which a user can rewind.
        before = first(chain([parent], self.trail.ancestors(parent)), MESSAGES) if parent else None
        after = first(onwards, MESSAGES)
        return ends_a_turn(before) and after is not None and after.kind == PROMPT and stranded[0].kind != PROMPT

    def _unwalked_children(self, row: Entry) -> list[Entry]:
        children = self.graph.children(row.id) + self.orphans.get(row, [])
        return [child for child in children if child not in self.trail.visited]

    def _was_summarised(self, row: Entry) -> bool:
        """A child of a kept row that the compaction did not keep."""
        kept, compactions = self.graph.kept_links, self.graph.session.compactions
        return row.parent in kept and row.id not in kept and row.start < compactions[-1].row.start

    def _own_turns(self, branch: list[Entry], parent: Entry | None) -> list[Entry]:
        """What the user and the model said in a side branch, less what the client loads or drops anyway."""
        answered = {tool for row in branch if row.kind == RESULT for tool in row.tools}
        turns = [row for row in branch if row not in self.failed_sends and _has_content(row, answered)]
        if not turns or turns[0].kind != REPLY:
            return turns
        behind = chain([parent], self.trail.ancestors(parent)) if parent else ()
        on_the_chain = _reply_id(behind), _reply_id(self.trail.walked())
        return [row for row in turns if not row.reply or row.reply not in on_the_chain]

    def _is_accident(self, row: Entry, branch: list[Entry], opening: Entry, stranded: list[Entry]) -> bool:
        if any(other.kind == RESULT and other.start < opening.start for other in branch):
            return opening.kind == REPLY or self._fits_before_the_rest(stranded)
        is_late = _is_late(row, stranded)
        if opening.kind != REPLY:
            # A prompt with no reply may have been taken back with Esc before the bookkeeping was written.
            return is_late and first(stranded, {REPLY}) is not None
        if is_late and not row.flags & FAILED:
            return True
        # Of two answers to one request, the side one is an attempt that the client gave up.
        ahead = first(self.trail.walked(), SENT | {UNREADABLE})
        is_one_reply = all(other.kind == REPLY and other.reply == opening.reply for other in stranded)
        return not (is_one_reply and ahead and (ahead.kind == REPLY or ahead.reply))

    def _fits_before_the_rest(self, stranded: list[Entry]) -> bool:
        ahead = first(self.trail.walked(), MESSAGES)
        return not ahead or stranded[-1].start < ahead.start

    def _rows_in_exchange(self, parent: Entry | None) -> int:
        """How far to back out of the reply that the fork is in, so that nothing comes between a call and its result."""
        reply = parent.reply if parent else None
        steps_back = 0
        for steps, row in enumerate(self.trail.walked(), 1):
            if row.kind == RESULT or (reply and row.reply == reply):
                steps_back = steps
            elif row.kind in MESSAGES:
                break
        return steps_back


def _is_late(row: Entry, stranded: list[Entry]) -> bool:
    """Whether the fork is bookkeeping from after the branch. A client that resumed from it never sent the branch."""
    return bool(row.flags & LATE) and row.start > stranded[-1].start


def _is_younger(parent: Entry | None, row: Entry) -> bool:
    """A reply whose parent is later both in the file and in time closes a cycle."""
    return parent is not None and row.kind == REPLY and parent.start > row.start and parent.time > row.time


def _has_content(row: Entry, answered: set[str]) -> bool:
    if row.kind != REPLY:
        return row.kind in (PROMPT, COMMAND)
    return not row.flags & THINKING and (not row.tools or not answered.isdisjoint(row.tools))


def _with_results(rows: list[Entry], branch: list[Entry]) -> list[Entry]:
    called = {tool for row in rows for tool in row.tools}
    turns = set(rows)
    return [row for row in branch if row in turns or (row.kind == RESULT and row.tools[0] in called)]


def _reply_id(rows: Iterable[Entry]) -> str | None:
    """The id of the nearest reply, unless a prompt comes first."""
    return next((row.reply for row in rows if row.reply or row.kind == PROMPT), None)
