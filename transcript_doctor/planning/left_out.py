"""Count what a rescue does not take along, by the reason for it, and say where the user finds it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import takewhile

from ..adapter.requests import SendsRequests
from ..analysis.branches import surroundings
from ..analysis.loss import Analysis
from ..conversation.plain import SEALED_SUMMARIES
from ..core.entry import ASIDE, BOUNDARY, ERROR, FAILED, MESSAGES, PROGRESS, REPLY, STAND_IN, Entry
from ..core.session import Session
from ..core.tally import LeftOut, Tally
from ..storage import salvage

REPLACED = "messages that a summary or a reset replaced"
OTHER_BRANCHES = "messages on other branches"
CUT_OFF = "messages that are cut off or cannot be sent"
OLD_COMPACTIONS = "superseded compactions"
ERRORS = "error rows of failed requests"
BOOKKEEPING = "rows of bookkeeping"


def count_rows_left(analysis: Analysis, chain: list[Entry], rows: list[Entry], tally: Tally) -> None:
    """`chain` and `rows` are the ones chosen. The agent decides on the chain's bookkeeping, which is not counted."""
    kept, on_chain = set(rows), set(chain)
    left = [row for row in outermost(analysis.session.entries) if row not in kept or row.kind == ERROR]
    has_messages = any(row.kind in MESSAGES for row in left)
    replaced = set(analysis.once(surroundings).summarised if has_messages else ())
    intended = set(analysis.messages if has_messages else ())
    failed = standing_errors(analysis.session, chain)
    for row in left:
        if row.kind == ERROR or row.flags & FAILED or row.start in failed:
            what = ERRORS
        elif row.kind == PROGRESS:
            what = "progress rows"
        elif row.flags & STAND_IN or (row in on_chain and row.kind not in MESSAGES):
            continue
        elif row.flags & ASIDE:
            what = "rows of subagents and side rows"
        elif analysis.graph.by_id.get(row.id, row) != row:
            what = "repeated rows"
        elif row.kind not in MESSAGES:
            what = OLD_COMPACTIONS if row.kind == BOUNDARY else BOOKKEEPING
        else:
            what = REPLACED if row in replaced else CUT_OFF if row in intended or row in on_chain else OTHER_BRANCHES
        tally.add(what, row.size)


def standing_errors(session: Session, chain: list[Entry]) -> set[int]:
    """The offsets of the errors since the last reply. Some formats record an error as ordinary bookkeeping."""
    if not isinstance(session.agent, SendsRequests):
        return set()
    unanswered = list(takewhile(lambda row: row.kind != REPLY, reversed(chain)))[::-1]
    return {failure.start for failure in session.agent.failed_requests(session, unanswered)}


def count_damage(session: Session, tally: Tally) -> None:
    for bad in session.bad_lines:
        is_whole = bad.kind in (salvage.INVALID_UTF8, salvage.SURROGATE)
        if not is_whole and (size := sum(end - start for start, end in bad.gaps())):
            tally.add("lines that are too long to read" if bad.kind == salvage.UNCHECKED else "damaged lines", size)


def outermost(rows: Iterable[Entry]) -> Iterator[Entry]:
    """The rows that do not lie inside another, as the copies in a compaction's record do."""
    container: Entry | None = None
    for row in rows:
        if not (container and container.start < row.start < container.end):
            container = row
            yield row


def notes_on(left_out: Iterable[LeftOut]) -> Iterator[str]:
    kinds = {each.what for each in left_out}
    if kinds & {REPLACED, OLD_COMPACTIONS, OTHER_BRANCHES}:
        yield "the client no longer loads some of what was left out; `export --only discarded` reads it in the original"
    if SEALED_SUMMARIES in kinds:
        yield "an encrypted summary has no text to take along; --before with its line gives the turns that it replaced"
