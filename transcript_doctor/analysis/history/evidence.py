"""What token counts, message counts and times say about whether one stretch of rows went on from another."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from itertools import chain
from math import inf

from ...adapter.abilities import CountsMessages, MarksBranches, input_tokens_of, output_tokens_of
from ...core.entry import FAILED, MESSAGES, PROGRESS, PROMPT, REPLY, RESULT, SUMMARY, SYSTEM, Entry, is_too_old
from ...core.session import Session
from .trail import Trail, first

# An agent's instructions and tools alone take more tokens than this. A smaller count that never changes is a gateway's
# placeholder.
_SMALLEST_REQUEST = 1000


def request_growth(session: Session, earlier: Entry | None, later: Entry | None) -> float | None:
    """By how many tokens the later reply's request exceeds the earlier reply's; None if the file does not tell."""
    if not (earlier and later) or is_same_reply(earlier, later):
        return None
    before, after = input_tokens_of(session, earlier), input_tokens_of(session, later)
    if not (before and after) or before == after < _SMALLEST_REQUEST:
        return None
    return after - before


def falls_short(session: Session, earlier: Entry | None, later: Entry | None, between: Iterable[Entry]) -> bool:
    """Whether the later reply's request was too small to hold the earlier reply and the rows between the two."""
    growth = request_growth(session, earlier, later)
    return earlier is not None and growth is not None and growth < _least_growth(session, earlier, between)


def _least_growth(session: Session, reply: Entry, rows: Iterable[Entry]) -> float:
    """The fewest tokens by which a request grows when it takes in a reply and the `rows` that come with it.

    A word takes at least one token. A reply also takes the output tokens that it records, unless it has thinking, which
    later requests may leave out. Tool results do not count, because clients shorten them.
    """
    own_words = other_words = 0
    has_thinking = False
    output = 0.0
    for row in dict.fromkeys([reply, *rows]):
        if row.kind not in (PROMPT, REPLY):
            continue
        blocks = session.blocks(row)
        words = sum(len(block.text.split()) for block in blocks if block.kind == "text")
        if row is reply or is_same_reply(row, reply):
            own_words += words
            has_thinking |= any(block.kind == "thinking" for block in blocks)
            output = max(output, output_tokens_of(session, row))
        else:
            other_words += words
    return max(1, max(own_words, 0 if has_thinking else output) + other_words)


def most_growth(rows: Sequence[Entry]) -> int:
    """The most tokens by which these rows can make a request grow. A token takes at least two bytes of JSON."""
    return sum(row.size for row in rows) // 2


def outgrows_a_new_start(session: Session, earlier: Iterable[Entry], reply: Entry, opening: Sequence[Entry]) -> bool:
    """Whether the reply's request held more than the agent's instructions and the `opening` rows together.

    Each request among the `earlier` rows held those instructions, so the smallest one is an upper limit for their size.
    """
    sizes = (size for row in earlier if row.kind == REPLY and (size := input_tokens_of(session, row)))
    return input_tokens_of(session, reply) > min(sizes, default=inf) + most_growth(opening)


def uncounted_rows(trail: Trail, row: Entry, parent: Entry) -> float:
    """How many rows the client's own count of its messages lacks, if the rows from `row` on went on from `parent`.

    The count rises by at least one for each row, so a shortfall shows that some of the rows had been taken back.
    """
    session = trail.graph.session
    before, rows_since = _first_count(session, chain([parent], trail.ancestors(parent)))
    if not before:
        return 0
    after, rows_until = _first_count(session, trail.written_from(row), among=trail.visited)
    return max(0, before + rows_since + rows_until + 1 - after) if after else 0


def _first_count(session: Session, rows: Iterable[Entry], among: Container[Entry] | None = None) -> tuple[float, int]:
    """The first count of messages that these rows record, or 0, and the number of countable rows before that count."""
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
    """Whether the first message after a break is older than the last one before it. Give both sides nearest first."""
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
