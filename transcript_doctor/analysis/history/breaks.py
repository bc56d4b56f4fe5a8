"""Links that lead nowhere: a missing parent, a null one, a cycle. Each method returns the row to go on from."""

from __future__ import annotations

from bisect import bisect_left
from functools import cached_property
from itertools import chain, takewhile
from math import inf

from ...adapter.abilities import owner_of
from ...adapter.gaps import is_torn
from ...core.entry import COMMAND, FRESH, LATE, MESSAGES, PROMPT, REPLY, RESULT, SUMMARY, Entry, by_position
from ...core.fix import Waiver
from .evidence import context_grew, ends_a_turn, is_same_reply, runs_backwards, starts_a_branch, uncounted_rows
from .trail import Relink, Trail, first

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
        eldest = min([row, *(other for other in siblings if other not in trail.visited)], key=by_position)
        if self._starts_afresh(eldest) or not (parent := trail.likely_parent(eldest)):
            return None
        parent = self._call_of(row, row) or self._past_withdrawn_prompt(eldest, parent)
        return self._cross(Relink("missing", row, parent), eldest)

    def cross_null(self, row: Entry) -> Entry | None:
        trail = self.trail
        if self._starts_afresh(row) or not (parent := trail.likely_parent(row)):
            return None
        opening = first(trail.walked(), _OPENERS)
        if opening and opening.kind not in (PROMPT, COMMAND):
            return self._cross(Relink("null", row, parent), row)
        relink = Relink("null", row, parent := self._past_withdrawn_prompt(row, parent))
        if (
            not self.graph.loader.rewinds_only_to_prompts
            or not self._follows_a_message(row)
            or not trail.stays_in_session(relink)
        ):
            return None
        # A rewind to the very first prompt leaves the same shape, and so does another program's conversation.
        earlier, later = self._replies_around(row)
        can_tell = earlier and later and owner_of(self.session, earlier) == owner_of(self.session, later)
        if can_tell and not (opening and self._repeats_first_prompt(opening)) and self._is_proven(row, parent):
            return trail.follow(relink)
        trail.reject(relink, Waiver.REVIVES)
        return None

    def leave_cycle(self, closing: Entry) -> Entry | None:
        """Every cycle has a link that points down the file. That link is the fault."""
        trail = self.trail
        cycle = [*takewhile(lambda row: row is not closing, reversed(trail.path)), closing]
        # The id of a torn row is our guess, and so is a cycle that runs through one.
        for row in chain(filter(is_torn, cycle), filter(self._points_down, reversed(trail.path))):
            if row not in trail.relinks:
                trail.back_up_to(row)
                earlier = trail.likely_parent(row)
                parent = None if not earlier or trail.spans_two_sessions(earlier, trail.walked()) else earlier
                risk = Waiver.REVIVES if is_torn(row) else None
                return trail.follow(Relink("cycle", row, parent, risk, self.graph.by_id.get(row.parent or "")))
        return None

    def _points_down(self, row: Entry) -> bool:
        parent = self.graph.by_id.get(row.parent or "")
        return parent is not None and parent.start >= row.start

    def cross_torn(self, row: Entry, parent: Entry) -> Entry | None:
        """The parent can be read in the remains. But a zeroed block may have swallowed a rewind after it."""
        trail, relink = self.trail, Relink("missing", row, parent)
        if not trail.stays_in_session(relink):
            return None
        shows_a_rewind = trail.skips_messages(row)
        if not self._is_zeroed(row) or shows_a_rewind or (self._is_proven(row, parent) and not trail.has_guessed):
            return parent
        return trail.follow(relink._replace(risk=Waiver.REVIVES))

    def _is_zeroed(self, row: Entry) -> bool:
        return is_torn(row) and b"\0" in self.session.raw(row)

    def _cross(self, relink: Relink, after_the_gap: Entry) -> Entry | None:
        if not (relink.parent and self.trail.stays_in_session(relink)):
            return None
        is_proven = self._is_proven(after_the_gap, relink.parent)
        return self.trail.follow(relink if is_proven else relink._replace(risk=Waiver.REVIVES))

    def _past_withdrawn_prompt(self, row: Entry, parent: Entry) -> Entry:
        """`parent`, or the row above its unanswered prompt if only that fits the client's count of messages."""
        trail = self.trail
        # A torn row may be the reply, and the bookkeeping that ends a turn shows that there was one.
        rows = chain([parent], trail.ancestors(parent))
        last = next((near for near in rows if near.kind in MESSAGES or is_torn(near) or near.flags & LATE), None)
        above = self.graph.threaded.parent(last) if last and last.kind == PROMPT else None
        if above and above not in trail.visited and uncounted_rows(trail, row, parent):
            return parent if uncounted_rows(trail, row, above) else above
        return parent

    def _follows_a_message(self, row: Entry) -> bool:
        return bool(self._replies_around(row)[0] or first(self.trail.unvisited_before(row), MESSAGES))

    def _starts_afresh(self, row: Entry) -> bool:
        for rows in (self.trail.walked(), self.trail.unvisited_before(row)):
            for near in rows:
                if near.flags & FRESH and (near.kind == COMMAND or near in self.trail.visited):
                    return True
                if near.kind in MESSAGES:
                    break
        return False

    def _repeats_first_prompt(self, prompt: Entry) -> bool:
        earliest, text = first(self.graph.main, {PROMPT}), self.session.text
        return earliest is not None and earliest is not prompt and text(earliest) == text(prompt)

    def _is_proven(self, row: Entry, parent: Entry) -> bool:
        """Whether the file bears out that the conversation went on from `parent`, and was not rewound at the break."""
        trail = self.trail
        if starts_a_branch(self.session, row):
            return False
        before, after = first(chain([parent], trail.unvisited_before(row)), MESSAGES), first(trail.walked(), _OPENERS)
        if not (before and after) or is_same_reply(before, after) or self._call_of(after, row):
            return True
        if runs_backwards(chain([parent], trail.unvisited_before(row)), trail.walked()):
            return False
        earlier, later = self._replies_around(row)
        earlier = first(chain([parent], trail.ancestors(parent)), {REPLY, SUMMARY}) or earlier
        if (answer := first(trail.walked(), {REPLY})) and answer.start < row.start:  # the lines changed places
            later = answer
        if (grew := context_grew(self.session, earlier, later)) is not None:
            # Tokens cannot tell of a prompt that was taken back before its reply.
            return grew and not (before.kind == PROMPT and uncounted_rows(trail, row, parent))
        # The gap may hide the start of a branch, for which a client writes a summary.
        if after.kind == SUMMARY or uncounted_rows(trail, row, parent):
            return False
        return after.kind in (REPLY, RESULT) or not self._may_be_in_an_earlier_gap(row)

    def _call_of(self, result: Entry, gap: Entry) -> Entry | None:
        replies = (row for row in self.trail.unvisited_before(gap) if row.kind == REPLY)
        return next((row for row in replies if result.tools[0] in row.tools), None) if result.kind == RESULT else None

    def _may_be_in_an_earlier_gap(self, row: Entry) -> bool:
        """A prompt is missing further up, so the parent may have gone with it, and all since then be discarded."""
        return row.parent is not None and self._first_lost_prompt < row.start

    @cached_property
    def _first_lost_prompt(self) -> float:
        return next((row.start for row in self.graph.main if self._may_hide_a_prompt(row)), inf)

    def _may_hide_a_prompt(self, row: Entry) -> bool:
        if self._is_zeroed(row):
            return True
        if row.parent in self.graph.by_id:
            return False
        before, after = first(self.trail.written_before(row), MESSAGES), first(self.trail.written_from(row), _OPENERS)
        if not after or after.kind not in (REPLY, RESULT):
            return False
        return not before or (ends_a_turn(before) and not is_same_reply(before, after))

    def _replies_around(self, row: Entry) -> tuple[Entry | None, Entry | None]:
        """The last reply or summary written before the row, and the first from it on."""
        replies = self._replies
        index = bisect_left(replies, row.start, key=by_position)
        return replies[index - 1] if index else None, replies[index] if index < len(replies) else None

    @cached_property
    def _replies(self) -> list[Entry]:
        return [row for row in self.graph.main if row.kind == REPLY or row.kind == SUMMARY]
