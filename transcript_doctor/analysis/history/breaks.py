"""Links that lead nowhere: a missing parent, a null one or a cycle. Each public method returns the next row to walk."""

from __future__ import annotations

from itertools import chain, takewhile

from ...adapter.abilities import owner_of
from ...adapter.gaps import has_guessed_id, is_torn, is_zeroed
from ...core.entry import COMMAND, FRESH, LATE, MESSAGES, PROMPT, REPLY, RESULT, Entry, by_position
from ...core.fix import Waiver
from .doubts import OPENERS, Doubts
from .evidence import outgrows_a_new_start, uncounted_rows
from .trail import BEHIND_A_GUESS, LOOKS_REWOUND, Doubt, Relink, Trail, first

_TORN_CYCLE = Doubt(Waiver.REVIVES, "the cycle runs through a torn row, whose id cannot be read")
_MAY_BE_A_NEW_ROOT = Doubt(Waiver.REVIVES, "only the token counts show that the user did not start again from the top")


class Breaks:
    def __init__(self, trail: Trail) -> None:
        self.trail = trail
        self.graph = trail.graph
        self.session = trail.graph.session
        self.doubts = Doubts(trail)

    def cross_missing(self, row: Entry) -> Entry | None:
        """Continue the walk from a row whose parent is not in the file."""
        trail = self.trail
        # The missing row stood just before its first child. After a rewind, `row` is a later child.
        may_be_rewind = row.kind == PROMPT or not self.graph.loader.rewinds_only_to_prompts
        siblings = self.graph.children(row.parent)[:1] if may_be_rewind else []
        eldest = min([row, *(other for other in siblings if other not in trail.visited)], key=by_position)
        if self._starts_afresh(eldest) or not (parent := trail.likely_parent(eldest)):
            return None
        call = self.doubts.call_of(row, row)
        # In most formats the results of parallel calls follow one another, and a link to the call would skip some.
        follows_sibling = call and parent.kind == RESULT and parent.tools[0] in call.tools
        if not follows_sibling or self.graph.loader.rewinds_only_to_prompts:
            parent = call or self._past_withdrawn_prompt(eldest, parent)
        return self._cross(Relink("missing", row, parent), eldest)

    def cross_null(self, row: Entry) -> Entry | None:
        """Continue the walk from a row that has no parent, although other rows stand before it."""
        trail = self.trail
        if self._starts_afresh(row) or not (parent := trail.likely_parent(row)):
            return None
        opening = first(trail.walked(), OPENERS)
        if opening and opening.kind not in (PROMPT, COMMAND):
            return self._cross(Relink("null", row, parent), row)
        relink = Relink("null", row, parent := self._past_withdrawn_prompt(row, parent))
        if not self.graph.loader.rewinds_only_to_prompts:
            is_accident = self._went_on_with_the_history(row, parent)
            return trail.follow(relink._replace(doubt=_MAY_BE_A_NEW_ROOT)) if is_accident else None
        if not self._follows_a_message(row) or not trail.stays_in_session(relink):
            return None
        # A rewind to the very first prompt leaves the same shape, and so does another program's conversation.
        earlier, later = self.doubts.replies_around(row)
        can_tell = earlier and later and owner_of(self.session, earlier) == owner_of(self.session, later)
        if not can_tell or (opening and self._repeats_first_prompt(opening)):
            doubt: Doubt | None = LOOKS_REWOUND
        else:
            doubt = self.doubts.about(row, parent)
        if not doubt:
            return trail.follow(relink)
        trail.reject(relink, doubt)
        return None

    def _went_on_with_the_history(self, root: Entry, parent: Entry) -> bool:
        """Whether the first request below a new root was too large for a new start, and fits the turns above it."""
        trail = self.trail
        if trail.spans_two_sessions(parent, trail.walked()) or not (answer := first(trail.walked(), {REPLY})):
            return False
        opening = [*takewhile(lambda row: row is not answer, trail.walked())]
        earlier = self.graph.threaded.chain(parent).rows()
        return self.doubts.tokens_fit(root, parent) and outgrows_a_new_start(self.session, earlier, answer, opening)

    def leave_cycle(self, closing: Entry) -> Entry | None:
        """The walk has come back to `closing`. Every cycle has a link that points down the file, which is the fault."""
        trail = self.trail
        cycle = [*takewhile(lambda row: row is not closing, reversed(trail.path)), closing]
        # The id of a torn row is our guess, and so is a cycle that runs through one.
        for row in chain(filter(is_torn, cycle), filter(self._points_down, reversed(trail.path))):
            if row not in trail.relinks:
                trail.back_up_to(row)
                earlier = trail.likely_parent(row)
                parent = None if not earlier or trail.spans_two_sessions(earlier, trail.walked()) else earlier
                doubt = _TORN_CYCLE if is_torn(row) else self.doubts.about(row, parent) if parent else None
                return trail.follow(Relink("cycle", row, parent, doubt, self.graph.by_id.get(row.parent or "")))
        return None

    def _points_down(self, row: Entry) -> bool:
        parent = self.graph.by_id.get(row.parent or "")
        return parent is not None and parent.start >= row.start

    def cross_torn(self, row: Entry, parent: Entry) -> Entry | None:
        """The row is torn, but its parent can still be read. A block of NULs may have swallowed more rows after it."""
        trail, relink = self.trail, Relink("missing", row, parent)
        if not trail.stays_in_session(relink):
            return None
        shows_a_rewind = trail.skips_messages(row)
        may_hide_a_rewind = is_zeroed(self.session, row) or self._may_have_a_lost_rows_id(row, parent)
        if not may_hide_a_rewind or shows_a_rewind:
            return parent
        doubt = self.doubts.about(row, parent) or (BEHIND_A_GUESS if trail.has_guessed else None)
        return trail.follow(relink._replace(doubt=doubt)) if doubt else parent

    def _may_have_a_lost_rows_id(self, torn: Entry, parent: Entry) -> bool:
        """Whether the id that we gave the torn row is not in its remains, and may be that of a row lost further up."""
        if not has_guessed_id(self.session, torn):
            return False
        return self.doubts.may_follow_a_lost_turn(torn) or uncounted_rows(self.trail, torn, parent) > 0

    def _cross(self, relink: Relink, after_the_gap: Entry) -> Entry | None:
        if not (relink.parent and self.trail.stays_in_session(relink)):
            return None
        return self.trail.follow(relink._replace(doubt=self.doubts.about(after_the_gap, relink.parent)))

    def _past_withdrawn_prompt(self, row: Entry, parent: Entry) -> Entry:
        """`parent`, or the row above its unanswered prompt if only that row fits the client's count of messages."""
        trail = self.trail
        # A torn row may be the reply, and the bookkeeping that ends a turn shows that there was a reply.
        rows = chain([parent], trail.ancestors(parent))
        last = next((near for near in rows if near.kind in MESSAGES or is_torn(near) or near.flags & LATE), None)
        above = self.graph.threaded.parent(last) if last and last.kind == PROMPT else None
        if above and above not in trail.visited and uncounted_rows(trail, row, parent):
            return parent if uncounted_rows(trail, row, above) else above
        return parent

    def _follows_a_message(self, row: Entry) -> bool:
        return bool(self.doubts.replies_around(row)[0] or first(self.trail.unvisited_before(row), MESSAGES))

    def _starts_afresh(self, row: Entry) -> bool:
        """Whether a row next to the break, such as /clear, says that history rightly starts there."""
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
