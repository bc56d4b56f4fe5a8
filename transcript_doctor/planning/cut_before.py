"""Find where `rescue --before LINE` cuts the history."""

from __future__ import annotations

from dataclasses import replace

from ..core.entry import ASIDE, BOUNDARY, MESSAGES, PROMPT, STAND_IN, SUMMARY, Entry
from ..core.session import Session
from ..errors import DoctorError
from ..storage.source import Splice, SplicedSource

_TRAILING_LINES = 50  # how many lines of metadata may follow the last row


def cut_before(session: Session, line: int) -> tuple[Session, str | None, str | None]:
    """Prepare to cut the history before the turn on this line.

    Returns the session without any later compaction, and one of two ids: that of the row to cut before, or that of the
    row to end at.
    """
    rows = [row for row in session.entries if row.line <= line and not row.flags & (ASIDE | STAND_IN)]
    if not rows or line > session.entries[-1].line + _TRAILING_LINES or not (opener := _opener(rows)):
        raise DoctorError(f"there is no turn on line {line}; `show` gives the lines")
    if opener.kind == SUMMARY:
        opener = next((row for row in rows if row.kind == BOUNDARY and row.id == opener.parent), opener)
    # The last compaction moves the rows that it keeps, so the history before it is read without it.
    if later := next((each.row for each in session.compactions if each.row.start >= opener.start), None):
        source = SplicedSource(session.source, [Splice(later.start, session.source.size, b"")])
        session = session.agent.read(replace(session.origin, source=source))
    if opener.kind == PROMPT:
        return session, opener.id, None
    earlier = [row for row in rows if row.start < opener.start and row.kind in MESSAGES]
    if not earlier:
        raise DoctorError(f"no message lies before line {line}")
    return (session, opener.id, None) if opener.parent and not later else (session, None, earlier[-1].id)


def _opener(rows: list[Entry]) -> Entry | None:
    """The prompt or the compaction that begins the turn of the last row."""
    # A compaction's line may hold the rows that it keeps.
    by_id, row = {row.id: row for row in rows}, next(row for row in rows if row.line == rows[-1].line)
    for earlier in reversed(rows):
        if row.kind in (PROMPT, SUMMARY, BOUNDARY):
            return row
        row = by_id.get(row.parent or "", earlier)
    return None
