"""Links that lead nowhere: a missing parent, a null one, a cycle. Each method returns the row to go on from."""

from __future__ import annotations

from bisect import bisect_left
from functools import cached_property

from ...core.entry import COMMAND, FRESH, MESSAGES, PROMPT, REPLY, RESULT, SUMMARY, Entry, by_position
from ...core.fix import Waiver
from .trail import Mend, Trail, first

_OPENERS = MESSAGES | {COMMAND}


class Breaks:
    def __init__(self, trail: Trail) -> None:
        self.trail = trail
        self.graph = trail.graph
        self.session = trail.graph.session

    def cross_missing(self, row: Entry) -> Entry | None:
        trail = self.trail
        # The missing row stood just before its first child, which after a rewind is not this one.
        may_be_rewind = row.kind == PROMPT or not self.graph.loader.rewinds_only_to_prompts
        siblings = self.graph.children(row.parent)[:1] if may_be_rewind else []
        eldest = min([row, *(other for other in siblings if other not in trail.seen)], key=by_position)
        if self._starts_afresh(eldest) or not (parent := trail.preceding(eldest)):
            return None
        if row.kind == RESULT:
            calls = (call for call in trail.behind(row) if call.kind == REPLY and row.tools[0] in call.tools)
            parent = next(calls, parent)
        return self._cross(Mend("missing", row, parent, self._continues(eldest) is not False))

    def cross_null(self, row: Entry) -> Entry | None:
        trail = self.trail
        if self._starts_afresh(row) or not (parent := trail.preceding(row)):
            return None
        opening = first(trail.ahead(), _OPENERS)
        if opening and opening.kind not in (PROMPT, COMMAND):
            return self._cross(Mend("null", row, parent, self._continues(row) is not False))
        mend = Mend("null", row, parent)
        if not self.graph.loader.rewinds_only_to_prompts or not self._follows_a_message(row) or not trail.admits(mend):
            return None
        # A rewind to the very first prompt leaves the same shape.
        if self._continues(row) and not (opening and self._repeats_first_prompt(opening)):
            return trail.follow(mend)
        trail.doubt(mend, Waiver.REVIVES)
        return None

    def leave_cycle(self) -> Entry | None:
        """Every cycle has a link that points down the file. That link is the fault."""
        trail = self.trail
        for length in range(len(trail.path), 0, -1):
            row = trail.path[length - 1]
            parent = self.graph.by_id.get(row.parent or "")
            if parent and parent.start >= row.start and row not in trail.mends:
                trail.back_up_to(length)
                earlier = trail.preceding(row)
                is_first = not earlier or trail.is_seam(earlier, trail.ahead())
                return trail.follow(Mend("cycle", row, None if is_first else earlier, evidence=parent))
        return None

    def _cross(self, mend: Mend) -> Entry | None:
        return self.trail.follow(mend) if self.trail.admits(mend) else None

    def _follows_a_message(self, row: Entry) -> bool:
        return bool(self._replies_around(row)[0] or first(self.trail.behind(row), MESSAGES))

    def _starts_afresh(self, row: Entry) -> bool:
        for rows in (self.trail.ahead(), self.trail.behind(row)):
            for near in rows:
                if near.flags & FRESH and (near.kind == COMMAND or near in self.trail.seen):
                    return True
                if near.kind in MESSAGES:
                    break
        return False

    def _repeats_first_prompt(self, prompt: Entry) -> bool:
        earliest, text = first(self.graph.main, {PROMPT}), self.session.text
        return earliest is not None and earliest is not prompt and text(earliest) == text(prompt)

    def _continues(self, row: Entry) -> bool | None:
        """Whether the model went on seeing the history before `row`; None if no reply on one side can tell."""
        before, after = first(self.trail.behind(row), MESSAGES), first(self.trail.ahead(), _OPENERS)
        if before and after and after.kind in (REPLY, RESULT) and (before.kind != REPLY or before.tools):
            return True  # the break is inside a turn
        earlier, later = self._replies_around(row)
        if not (earlier and later):
            return None
        tokens = self.session.input_tokens(later)
        return not tokens or tokens >= self.session.input_tokens(earlier)

    def _replies_around(self, row: Entry) -> tuple[Entry | None, Entry | None]:
        """The last reply or summary written before the row, and the first from it on."""
        replies = self._replies
        index = bisect_left(replies, row.start, key=by_position)
        return replies[index - 1] if index else None, replies[index] if index < len(replies) else None

    @cached_property
    def _replies(self) -> list[Entry]:
        return [row for row in self.graph.main if row.kind == REPLY or row.kind == SUMMARY]
