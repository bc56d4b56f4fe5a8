"""What counts and times say about whether one stretch of rows went on from another."""

from __future__ import annotations

from collections.abc import Iterable

from ...core.entry import PROMPT, REPLY, SYSTEM, Entry
from ...core.session import Session
from .trail import first

# An agent's instructions and tools alone are larger. Less is a gateway's placeholder, which may never change.
_SMALLEST_REQUEST = 1000  # tokens


def context_grew(session: Session, earlier: Entry | None, later: Entry | None) -> bool | None:
    """Whether the later reply answered a larger request, as it must if it saw the earlier one; None if unknown."""
    if not (earlier and later) or is_same_reply(earlier, later):
        return None
    before, after = session.input_tokens(earlier), session.input_tokens(later)
    if not (before and after) or before == after < _SMALLEST_REQUEST:
        return None
    return after > before


def history_shrank(session: Session, before: Iterable[Entry], after: Iterable[Entry]) -> bool:
    """Whether the client's own count of its messages failed to rise across a break. Both sides come nearest first."""
    return 0 < _messages_held(session, after) <= _messages_held(session, before)


def _messages_held(session: Session, rows: Iterable[Entry]) -> float:
    counts = (session.agent.messages_held(session.record(row)) for row in rows if row.kind == SYSTEM)
    return next(filter(None, counts), 0)


def runs_backwards(before: Iterable[Entry], after: Iterable[Entry]) -> bool:
    """Whether the first words after a break are older than the last ones before it. Both come nearest first."""
    earlier, later = first(before, {PROMPT, REPLY}), first(after, {PROMPT, REPLY})
    return bool(earlier and later and later.time and later.time < earlier.time)


def is_same_reply(one: Entry, other: Entry) -> bool:
    return one.reply is not None and one.reply == other.reply


def ends_a_turn(message: Entry | None) -> bool:
    return message is not None and message.kind == REPLY and not message.tools
