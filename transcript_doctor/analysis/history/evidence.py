"""What counts and times say about whether one stretch of rows went on from another."""

from __future__ import annotations

from collections.abc import Container, Iterable
from itertools import chain

from ...adapter.abilities import CountsMessages, MarksBranches, input_tokens_of
from ...core.entry import FAILED, MESSAGES, PROGRESS, REPLY, RESULT, SUMMARY, SYSTEM, Entry, is_too_old
from ...core.session import Session
from .trail import Trail, first

# An agent's instructions and tools alone are larger. Less is a gateway's placeholder, which may never change.
_SMALLEST_REQUEST = 1000  # tokens


def context_grew(session: Session, earlier: Entry | None, later: Entry | None) -> bool | None:
    """Whether the later reply answered a larger request, as it must if it saw the earlier one; None if unknown."""
    if not (earlier and later) or is_same_reply(earlier, later):
        return None
    before, after = input_tokens_of(session, earlier), input_tokens_of(session, later)
    if not (before and after) or before == after < _SMALLEST_REQUEST:
        return None
    return after > before


def uncounted_rows(trail: Trail, row: Entry, parent: Entry) -> float:
    """How many rows the client's own count of its messages lacks, if the rows from `row` on went on from `parent`.

    The count rises by at least one for each row, so a shortfall shows that some of them had been taken back.
    """
    session = trail.graph.session
    before, rows_since = _first_count(session, chain([parent], trail.ancestors(parent)))
    if not before:
        return 0
    after, rows_until = _first_count(session, trail.written_from(row), among=trail.visited)
    return max(0, before + rows_since + rows_until + 1 - after) if after else 0


def _first_count(session: Session, rows: Iterable[Entry], among: Container[Entry] | None = None) -> tuple[float, int]:
    """The first count on these rows, or 0, and how many rows that it must cover were passed on the way."""
    passed = 0
    for row in rows:
        if (
            row.kind == SYSTEM
            and isinstance(session.agent, CountsMessages)
            and (held := session.agent.messages_held(session.record(row)))
        ):
            return held, passed
        passed += row.kind != PROGRESS and not row.flags & FAILED and (among is None or row in among)
    return 0, 0


def runs_backwards(before: Iterable[Entry], after: Iterable[Entry]) -> bool:
    """Whether the first message after a break is older than the last words before it. Both come nearest first."""
    earlier, later = first(before, MESSAGES - {RESULT}), first(after, MESSAGES - {SUMMARY})
    return bool(earlier and later and is_too_old(later, after=earlier))


def starts_a_branch(session: Session, row: Entry) -> bool:
    """Whether the row, or what is left of it, says that the user did not go on from the rows before it."""
    mark = session.agent.branch_mark if isinstance(session.agent, MarksBranches) else None
    return mark is not None and mark.search(session.raw(row)) is not None


def is_same_reply(one: Entry, other: Entry) -> bool:
    return one.reply is not None and one.reply == other.reply


def ends_a_turn(message: Entry | None) -> bool:
    return message is not None and message.kind == REPLY and not message.tools
