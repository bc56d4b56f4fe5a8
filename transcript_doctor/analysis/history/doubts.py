"""Weigh the evidence for linking across a break. The break may hide a rewind, or the start of another session."""

from __future__ import annotations

from bisect import bisect_left
from functools import cached_property
from itertools import chain, takewhile
from math import inf

from ...adapter.abilities import NamesSessionInHeaders, input_tokens_of
from ...adapter.gaps import is_torn, is_zeroed
from ...core.entry import COMMAND, MESSAGES, NOTICE, PROMPT, REPLY, RESULT, SUMMARY, Entry, by_position
from ...core.fix import Waiver
from .evidence import (
    ends_a_turn,
    falls_short,
    is_same_reply,
    most_growth,
    request_growth,
    runs_backwards,
    starts_a_branch,
    uncounted_rows,
)
from .pauses import Pauses
from .trail import OUT_OF_ORDER, TOO_FEW_MESSAGES, TOO_FEW_TOKENS, Doubt, Trail, first

OPENERS = MESSAGES | {COMMAND}  # the kinds of row that show how the conversation goes on after a break

_NAMING_DISTANCE = 1 << 16  # how many bytes before a break are searched for the id of the missing row

_WITHDRAWN_PROMPT = Doubt(Waiver.REVIVES, "the prompt there may have been taken back for the one that is lost")
_LATE_ANSWER = Doubt(Waiver.REVIVES, "the reply came late enough to answer another prompt, which is lost")
_EDITED_OUT = Doubt(Waiver.REVIVES, "a row that the link does not reach took a message there out of the context")
_LOST_REWIND = Doubt(Waiver.REVIVES, "the torn row may have been a rewind, and no token counts rule that out")
_BRANCH_MARK = Doubt(Waiver.REVIVES, "the row after the break starts a new branch")
_LOST_PROMPT = Doubt(Waiver.REVIVES, "a prompt is lost, and no token counts show that it was no rewind")
_LONG_PAUSE = Doubt(Waiver.REVIVES, "the pause there is long enough for a rewind, and no token counts rule one out")
_NO_EVIDENCE = Doubt(Waiver.REVIVES, "too little of the conversation is left to rule out a rewind")
_LOST_HEADER = Doubt(Waiver.JOINS, "what was lost there may have been the header of another session")


class Doubts:
    """Judges the breaks that a walk meets. The walk's trail must stand at the break."""

    def __init__(self, trail: Trail) -> None:
        self.trail = trail
        self.graph = trail.graph
        self.session = trail.graph.session
        self.pauses = Pauses(trail)

    def about(self, row: Entry, parent: Entry) -> Doubt | None:
        """Why the rows from `row` on may not have gone on from `parent`; None if the file bears that link out."""
        trail = self.trail
        if starts_a_branch(self.session, row):
            return _BRANCH_MARK
        if self._brings_back_a_removed_message(parent):
            return _EDITED_OUT
        before, after = first(chain([parent], trail.unvisited_before(row)), MESSAGES), first(trail.walked(), OPENERS)
        if not (before and after) or is_same_reply(before, after) or self.call_of(after, row):
            return None
        if runs_backwards(chain([parent], trail.unvisited_before(row)), trail.walked()):
            return OUT_OF_ORDER
        if before.kind == PROMPT and self._replaced_a_prompt(row, before):
            return _WITHDRAWN_PROMPT
        if before.kind == PROMPT and self._is_answered_late(row, before, after):
            return _LATE_ANSWER
        earlier, later = self.replies_around(row)
        earlier = first(chain([parent], trail.ancestors(parent)), {REPLY, SUMMARY}) or earlier
        if (answer := first(trail.walked(), {REPLY})) and answer.start < row.start:  # the lines changed places
            later = answer
        if earlier and (boundary := self.graph.boundary_before(row)) and earlier.start < boundary.start:
            earlier = None  # a reply that a compaction kept still records the size of a request from before it
        growth = request_growth(self.session, earlier, later)
        if growth is None or not (earlier and later):
            return self._lost_header(row, after, False) or self._without_tokens(row, parent, before, after)
        added = self._rows_between(earlier, parent, later)
        if falls_short(self.session, earlier, later, added):
            return TOO_FEW_TOKENS
        # Tokens hardly show a short prompt that the user took back before its reply.
        if before.kind == PROMPT and uncounted_rows(trail, row, parent):
            return TOO_FEW_MESSAGES
        return self._lost_header(row, after, growth <= most_growth(added))

    def tokens_fit(self, row: Entry, parent: Entry) -> bool:
        """Whether the request grew across the break by no more and no less than the link would explain."""
        earlier, later = self.replies_around(row)
        growth = request_growth(self.session, earlier, later)
        if growth is None or not (earlier and later):
            return False
        added = self._rows_between(earlier, parent, later)
        return growth <= most_growth(added) and not falls_short(self.session, earlier, later, added)

    def call_of(self, result: Entry, gap: Entry) -> Entry | None:
        """The reply before the gap that made the call which this tool result answers."""
        replies = (row for row in self.trail.unvisited_before(gap) if row.kind == REPLY)
        return next((row for row in replies if result.tools[0] in row.tools), None) if result.kind == RESULT else None

    def replies_around(self, row: Entry) -> tuple[Entry | None, Entry | None]:
        """The last reply or summary written before the row, and the first one from the row on."""
        replies = self._replies
        index = bisect_left(replies, row.start, key=by_position)
        return replies[index - 1] if index else None, replies[index] if index < len(replies) else None

    @cached_property
    def _replies(self) -> list[Entry]:
        return [row for row in self.graph.main if row.kind in (REPLY, SUMMARY) or self._is_blank_reply(row)]

    def _is_blank_reply(self, row: Entry) -> bool:
        """A blank part of a reply is no message, but it records the size of the request like any other part."""
        return row.kind == NOTICE and row.reply is not None and input_tokens_of(self.session, row) > 0

    def _brings_back_a_removed_message(self, parent: Entry) -> bool:
        """Whether the file takes a message behind the break out of the context, by a row that the chain would lack."""
        if not self._removed_anywhere:
            return False
        behind = [parent, *self.trail.ancestors(parent)][::-1]
        removed = self.graph.loader.cleared([*behind, *self.trail.walked()])
        return not self._removed_anywhere.intersection(behind) <= removed

    @cached_property
    def _removed_anywhere(self) -> set[Entry]:
        return self.graph.loader.cleared(self.graph.main)

    def _rows_between(self, earlier: Entry, parent: Entry, later: Entry) -> list[Entry]:
        """The rows that the later reply's request would hold and the earlier reply's did not, if the link is right."""
        rows, is_in_reply = [], False
        for row in chain([parent], self.trail.ancestors(parent)):
            is_part = row is earlier or is_same_reply(row, earlier)
            if is_in_reply and not is_part:
                break
            is_in_reply = is_part
            rows.append(row)
        return [*rows, *takewhile(lambda row: row.kind != REPLY and row is not later, self.trail.walked())]

    def _replaced_a_prompt(self, row: Entry, prompt: Entry) -> bool:
        """Whether the missing parent seems to be a second prompt, which the user sent in place of the unanswered one.

        A client names a prompt in records that are no rows, such as the snapshot of files that it takes for each turn.
        """
        if not row.parent or row.parent in self.graph.by_id or is_torn(row):
            return False
        start = max(next(self.trail.written_before(row), prompt).end, row.start - _NAMING_DISTANCE)
        return start < row.start and f'"{row.parent}"'.encode(errors="replace") in self.session.source.read(
            start, row.start
        )

    def _is_answered_late(self, row: Entry, prompt: Entry, after: Entry) -> bool:
        """Whether rows are missing between a prompt and a reply, and the user had time to send another prompt there.

        Token counts do not settle this, because the lost prompt may have been as long as the one that it replaced.
        """
        if after.kind != REPLY or row.parent is None or row.parent in self.graph.by_id:
            return False
        return bool(self.pauses.is_unusual(prompt, after))

    def may_follow_a_lost_turn(self, row: Entry) -> bool:
        """Whether an earlier break may have swallowed a row to which the user later rewound."""
        return self._first_lost_turn < row.start

    def _lost_header(self, row: Entry, after: Entry, tokens_fit: bool) -> Doubt | None:
        """Where only a header names the session, the rows after a lost header look like more of the same session."""
        agent, raw = self.session.agent, self.session.raw
        if not isinstance(agent, NamesSessionInHeaders) or not agent.opening_mark:
            return None
        leading = takewhile(lambda near: near is not after, self.trail.walked())
        if after.kind == PROMPT and any(agent.opening_mark.search(raw(near)) for near in leading):
            return _LOST_HEADER
        return _LOST_HEADER if is_zeroed(self.session, row) and not tokens_fit else None

    def _without_tokens(self, row: Entry, parent: Entry, before: Entry, after: Entry) -> Doubt | None:
        """Judge by the client's count of messages, by what kind of row is missing, and by the clock."""
        if after.kind == SUMMARY:  # a client writes a summary of the branch that the user leaves
            return _BRANCH_MARK
        if uncounted_rows(self.trail, row, parent):
            return TOO_FEW_MESSAGES
        if after.kind in (REPLY, RESULT):
            if ends_a_turn(before) and row.parent != parent.id:
                return _LOST_PROMPT
            if row.parent is None:  # no row is missing, and nobody can rewind to the middle of a turn
                return None
        elif self._may_be_a_torn_rewind(row, parent) and ends_a_turn(before):
            return _LOST_REWIND
        elif row.parent is not None and self.may_follow_a_lost_turn(row):
            # The parent may have been lost at that earlier break, and then everything since was rewound.
            return _LOST_PROMPT
        return self._by_the_clock(row, before, after)

    def _may_be_a_torn_rewind(self, row: Entry, parent: Entry) -> bool:
        """A client that rewinds only to a prompt writes no row for the rewind; other clients may write one."""
        return is_torn(row) and row.parent != parent.id and not self.graph.loader.rewinds_only_to_prompts

    def _by_the_clock(self, row: Entry, before: Entry, after: Entry) -> Doubt | None:
        if (is_unusual := self.pauses.is_unusual(before, after)) is not None:
            return _LONG_PAUSE if is_unusual else None
        # With no pause to compare, either this is the session's first turn, or its earlier turns are damaged too.
        may_be_rewind = (ends_a_turn(before) and row.parent is not None) or is_zeroed(self.session, row)
        return _NO_EVIDENCE if may_be_rewind and self._first_damage <= before.start < row.start else None

    @cached_property
    def _first_damage(self) -> float:
        """The offset of the first row that is torn, has lost its parent, or is a reply written before its parent."""
        return next((row.start for row in self.graph.main if self._is_damaged(row)), inf)

    def _is_damaged(self, row: Entry) -> bool:
        if not (parent := self.graph.by_id.get(row.parent or "")):
            return is_torn(row) or bool(row.parent)
        return is_torn(row) or (row.kind == REPLY and parent.start > row.start)

    @cached_property
    def _first_lost_turn(self) -> float:
        """The offset of the first break at which a prompt, or the end of a turn, may have been lost."""
        return next((row.start for row in self.graph.main if self._may_hide_a_turn(row)), inf)

    def _may_hide_a_turn(self, row: Entry) -> bool:
        if is_zeroed(self.session, row):
            return True
        if row.parent in self.graph.by_id:
            return False
        before, after = first(self.trail.written_before(row), MESSAGES), first(self.trail.written_from(row), OPENERS)
        if before and after and before.kind == after.kind == PROMPT:
            return not is_torn(row)
        if not after or after.kind not in (REPLY, RESULT):
            return False
        return not before or (ends_a_turn(before) and not is_same_reply(before, after))
