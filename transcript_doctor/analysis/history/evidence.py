"""What counts and times say about whether one stretch of rows went on from another."""

from __future__ import annotations

from collections.abc import Iterable

from ...core.entry import PROMPT, REPLY, SYSTEM, Entry
from ...core.session import Session
from ..graph import Graph
from .trail import first

_SAMPLE = 20  # rows on each side in which to look for other counts


def context_grew(graph: Graph, earlier: Entry | None, later: Entry | None) -> bool | None:
    """Whether the later reply answered a larger request, as it must if it saw the earlier one; None if unknown."""
    if not (earlier and later) or _is_part(later, earlier):
        return None
    tokens = graph.session.input_tokens
    before, after = tokens(earlier), tokens(later)
    if not (before and after):
        return None
    if before != after:
        return after > before
    # Some gateways report one figure for every request, which says nothing.
    position = graph.position(later)
    around = graph.main[max(0, position - _SAMPLE) : position + _SAMPLE]
    others = {tokens(row) for row in around if row.kind == REPLY and not _is_part(row, earlier, later)}
    return None if after in others else False


def _is_part(row: Entry, *replies: Entry) -> bool:
    return any(row is reply or (row.reply and row.reply == reply.reply) for reply in replies)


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
