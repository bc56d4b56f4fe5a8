"""Tell a rewind from an accidental fork, in formats where the user can rewind only to just before a prompt."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import chain, takewhile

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
from ..graph import subtree
from .evidence import ends_a_turn, falls_short, is_same_reply, request_growth, runs_backwards, uncounted_rows
from .trail import LOOKS_REWOUND, NEARBY, OUT_OF_ORDER, TOO_FEW_MESSAGES, TOO_FEW_TOKENS, Doubt, Relink, Trail, first


class Forks:
    def __init__(self, trail: Trail, failed_sends: Collection[Entry]) -> None:
        self.trail = trail
        self.graph = trail.graph
        self.failed_sends = failed_sends
        self._unexamined: dict[str, list[Entry]] = {}

    @cached_property
    def orphans(self) -> dict[Entry | None, list[Entry]]:
        """Rows with a broken link, keyed by the row written before them. A stranded branch may hold such a break."""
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
        """A relink for a row whose parent lies before the last compaction, unless the user rewound to there."""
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
            "compaction", row, self.trail.likely_parent(eldest), OUT_OF_ORDER if is_old_copy else None, boundary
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
            # A branch that holds its own parent is a cycle, which the walk handles when it gets there.
            if not stranded or parent in branch or not self._is_accident(row, branch, turns[0], stranded):
                continue
            if self._splice_in(parent, stranded):
                return stranded[-1]
        return None

    def _splice_in(self, parent: Entry | None, stranded: list[Entry]) -> bool:
        """Link the walked rows under the stranded branch. Returns False if the file speaks against that."""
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
            trail.reject(relink, LOOKS_REWOUND)
            return False
        trail.back_up_to(relink.row)
        trail.follow(relink._replace(doubt=self._doubt_about(relink, parent, stranded, onwards)))
        return True

    def _doubt_about(
        self, relink: Relink, fork: Entry | None, stranded: list[Entry], onwards: list[Entry]
    ) -> Doubt | None:
        """Why the conversation may not have gone on from the stranded branch, although nothing rules that out."""
        if not self._fits_before_the_rest(stranded):
            return LOOKS_REWOUND if first(stranded, {PROMPT}) else None
        if runs_backwards(reversed(stranded), onwards):  # the rows after the fork are copies of older ones
            return OUT_OF_ORDER
        session, reply = self.graph.session, first(reversed(stranded), {REPLY})
        if not reply or _is_late(relink.row, stranded):
            return None
        next_reply, ahead = first(onwards, {REPLY}), first(onwards, MESSAGES)
        is_rewind_shaped = fork and ahead and ahead.kind == PROMPT and self._may_have_lost_its_prompt(fork, stranded[0])
        if request_growth(session, reply, next_reply) is None:
            if is_rewind_shaped:
                return LOOKS_REWOUND
            if uncounted_rows(self.trail, relink.row, stranded[-1]):
                return TOO_FEW_MESSAGES
        between = [row for row in stranded if is_same_reply(row, reply)]
        between += takewhile(lambda row: row.kind != REPLY, onwards)
        return TOO_FEW_TOKENS if falls_short(session, reply, next_reply, between) else None

    def _may_have_lost_its_prompt(self, fork: Entry, opening: Entry) -> bool:
        """Whether a row is missing between the fork and the branch, and damage hides whether a turn ended there."""
        if fork in self.trail.ancestors(opening):
            return False
        before = first(chain([fork], self.trail.ancestors(fork)), MESSAGES | {UNREADABLE})
        return before is None or before.kind == UNREADABLE

    def _was_left_on_purpose(self, parent: Entry | None, stranded: list[Entry], onwards: list[Entry]) -> bool:
        """Whether the user rewound past the branch.

        A rewound branch whose prompt is lost looks like an accident, but the request after it is no larger than the
        request in it.
        """
        growth = request_growth(self.graph.session, first(reversed(stranded), {REPLY}), first(onwards, {REPLY}))
        if growth is not None:
            return growth <= 0
        # With no token counts, a branch counts as rewound if it begins with a reply where a prompt was due.
        before = first(chain([parent], self.trail.ancestors(parent)), MESSAGES) if parent else None
        after = first(onwards, MESSAGES | {UNREADABLE})
        may_be_prompt = after is not None and after.kind in (PROMPT, UNREADABLE)
        return ends_a_turn(before) and may_be_prompt and stranded[0].kind != PROMPT

    def _unwalked_children(self, row: Entry) -> list[Entry]:
        children = self.graph.children(row.id) + self.orphans.get(row, [])
        return [child for child in children if child not in self.trail.visited]

    def _was_summarised(self, row: Entry) -> bool:
        """Whether the last compaction kept the row's parent, but not the row."""
        kept, compactions = self.graph.kept_links, self.graph.session.compactions
        return row.parent in kept and row.id not in kept and row.start < compactions[-1].row.start

    def _own_turns(self, branch: list[Entry], parent: Entry | None) -> list[Entry]:
        """What the user and the model said in a side branch, without the rows that the client loads or drops anyway."""
        answered = {tool for row in branch if row.kind == RESULT for tool in row.tools}
        turns = [row for row in branch if row not in self.failed_sends and _has_content(row, answered)]
        if not turns or turns[0].kind != REPLY:
            return turns
        behind = chain([parent], self.trail.ancestors(parent)) if parent else ()
        on_the_chain = _reply_id(behind), _reply_id(self.trail.walked())
        return [row for row in turns if not row.reply or row.reply not in on_the_chain]

    def _is_accident(self, row: Entry, branch: list[Entry], opening: Entry, stranded: list[Entry]) -> bool:
        """Whether the side branch, whose first turn is `opening`, has a shape that no rewind or retry leaves."""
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
        """Whether the whole stranded branch was written before the next walked message."""
        ahead = first(self.trail.walked(), MESSAGES)
        return not ahead or stranded[-1].start < ahead.start

    def _rows_in_exchange(self, parent: Entry | None) -> int:
        """How many walked rows belong to the reply at the fork. No branch may come between a call and its result."""
        reply = parent.reply if parent else None
        steps_back = 0
        for steps, row in enumerate(self.trail.walked(), 1):
            if row.kind == RESULT or (reply and row.reply == reply):
                steps_back = steps
            elif row.kind in MESSAGES:
                break
        return steps_back


def _is_late(row: Entry, stranded: list[Entry]) -> bool:
    """Whether the forking row is bookkeeping from after the branch.

    A client that resumed from such a row never sent the branch, so later token counts say nothing about it.
    """
    return bool(row.flags & LATE) and row.start > stranded[-1].start


def _is_younger(parent: Entry | None, row: Entry) -> bool:
    """Whether the row is a reply whose parent is later both in the file and in time, which closes a cycle."""
    return parent is not None and row.kind == REPLY and parent.start > row.start and parent.time > row.time


def _has_content(row: Entry, answered: set[str]) -> bool:
    if row.kind != REPLY:
        return row.kind in (PROMPT, COMMAND)
    return not row.flags & THINKING and (not row.tools or not answered.isdisjoint(row.tools))


def _with_results(rows: list[Entry], branch: list[Entry]) -> list[Entry]:
    """The rows, together with the branch's results for their tool calls."""
    called = {tool for row in rows for tool in row.tools}
    turns = set(rows)
    return [row for row in branch if row in turns or (row.kind == RESULT and row.tools[0] in called)]


def _reply_id(rows: Iterable[Entry]) -> str | None:
    """The id of the nearest reply, unless a prompt comes first."""
    return next((row.reply for row in rows if row.reply or row.kind == PROMPT), None)
