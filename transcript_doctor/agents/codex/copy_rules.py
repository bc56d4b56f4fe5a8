"""Messages that reach only the screen, or only the model."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from operator import attrgetter

from ...adapter.home import Remnant
from ...analysis.loss import Analysis
from ...core.entry import BOUNDARY, SUMMARY, by_position
from ...lint.accounting import MISSING_MESSAGE, missing_messages
from ...lint.rule import Fault, Layer, Rule
from ...storage import salvage
from ...values import dig
from ...words import count
from .copies import UnevenTurn, text_of
from .session import KEPT, CodexSession

UNSHOWN_MESSAGE = Rule("unshown-message", Layer.CONTENT)


def copies_without_items(session: CodexSession, turn: UnevenTurn) -> list[Remnant]:
    """The events of the turn whose text is in none of its items, and at most as many as it lacks items for.

    A turn that has lost rows may have lost events too, so its numbers set no limit.
    """
    # A rescued thread begins with a compaction. The events before it only fill the view, and have no items on purpose.
    begin = next((row.start for row in session.entries[:1] if row.kind in (BOUNDARY, SUMMARY)), 0)
    copies = [copy for copy in turn.copies if copy.start >= begin]
    if (surplus := len(copies) - (0 if turn.has_lost_rows else turn.items)) <= 0:
        return []
    # An item may stand just before the row that starts its turn, so the last earlier row is compared too.
    first, last = (bisect_left(session.entries, offset, key=by_position) for offset in (turn.start, turn.end))
    rows = (row for row in session.entries[max(0, first - 1) : last] if not row.flags & KEPT)
    # An item may wrap the text of its event, for example in the context that an editor adds.
    said = ["".join(session.text(row).split()) for row in rows if not row.tools]
    unmatched = []
    for copy in copies:
        text = text_of(salvage.record_in(session.source.read(copy.start, copy.end)).get("payload", {}))
        bare = "".join(text.split())
        if bare and not any(bare in other for other in said):
            unmatched.append(Remnant(turn.role, text, "event", copy.line))
    return unmatched[-surplus:]


@MISSING_MESSAGE.check(CodexSession)
def missing_items(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    """Codex itself shows replies that it never records, in a turn that was cut short or that a subagent inherits."""
    is_subagent = bool(dig(session.facts, "source", "subagent"))
    for turn in session.uneven_turns:
        copies = copies_without_items(session, turn)
        if turn.role == "user" and any(rollback.start > turn.start for rollback in session.rollbacks):
            yield from _missing_before_a_rollback(copies)
        elif turn.role == "user" or not (turn.was_cut_short or is_subagent):
            yield from missing_messages(analysis, copies)


def _missing_before_a_rollback(prompts: list[Remnant]) -> Iterator[Fault]:
    """A rollback counts prompts, so a missing one matters even in a turn that the user took back."""
    for prompt in prompts:
        message = (
            "this event repeats a prompt whose own row is gone, so the model does not get it, "
            "and a later rollback may take back one turn too many"
        )
        yield Fault("warning", prompt.line or 1, message, quote=prompt.text, way_out=["export"])


@UNSHOWN_MESSAGE.check(CodexSession)
def unshown_messages(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    if not (session.numbering and session.uneven_turns) or session.surroundings.is_superseded:
        return
    if old_style := [copy for turn in session.uneven_turns for copy in turn.copies if copy.is_old_style]:
        message = (
            f"the history view leaves out {count(len(old_style), 'message')} from here on, because it ignores "
            "`user_message` and `agent_message` events in a paginated rollout"
        )
        yield Fault("error", min(copy.line for copy in old_style), message, way_out=["rescue"])
    for turn in session.uneven_turns if not session.bad_lines else ():
        if (lacking := turn.items - len(turn.copies)) > 0 and (line := _line_after_a_gap(session, turn)):
            message = (
                f"a row is missing before this one, and the history view leaves out {count(lacking, 'message')} "
                "of this turn that the model still gets"
            )
            yield Fault("warning", line, message, way_out=["export"])


def _line_after_a_gap(session: CodexSession, turn: UnevenTurn) -> int | None:
    """The first line of the turn whose ordinal skips one. Without a gap, no event was lost: none was written."""
    first, last = (bisect_left(session.numbering, offset, key=attrgetter("start")) for offset in (turn.start, turn.end))
    rows = [(row.ordinal, row.line) for row in session.numbering[first : last + 1] if row.ordinal is not None]
    return next((line for (before, _), (ordinal, line) in pairwise(rows) if ordinal > before + 1), None)
