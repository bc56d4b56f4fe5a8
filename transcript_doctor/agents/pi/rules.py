"""Faults that only files in pi's format have."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, cast

from ...analysis.loss import Analysis
from ...core.fix import Fix
from ...lint.files import BYTE_ORDER_MARK, byte_order_mark
from ...lint.lines import UNREADABLE_LINES, unreadable_lines
from ...lint.rule import Check, Fault
from ...lint.shared import MISSING_FINAL_NEWLINE, MISSING_HEADER, MISSING_KEPT_ROWS
from ...storage import salvage
from . import turn_rules
from .editor import PiEditor
from .session import PiSession


def is_pis_own(session: PiSession) -> bool:
    """Whether pi itself wrote the session. Claims about pi's releases do not hold for a fork with its own loader."""
    return not session.agent.fork_of


@MISSING_HEADER.check(PiSession)
def missing_header(session: PiSession, analysis: Analysis) -> Iterator[Fault]:
    if not session.header_is_first and session.source.size:
        urgent = not session.origin.read_only
        danger = ". URGENT: do not open it before it is repaired: pi 0.73.1 wipes such a file, and 1.10.0 refuses it"
        message = f"the session header is {'torn' if session.torn_header else 'missing'}{danger if urgent else ''}"
        yield Fault("error", 1, message, Fix(True, [cast(PiEditor, analysis.editor).new_header()]), urgent=urgent)


@BYTE_ORDER_MARK.check(PiSession)
def refused_mark(session: PiSession, analysis: Analysis) -> Iterator[Fault]:
    for fault in byte_order_mark(session, analysis):
        yield fault._replace(
            message="the file begins with a byte order mark: pi 1.10.0 refuses it, and 0.73.1 does not"
        )


@UNREADABLE_LINES[salvage.NON_OBJECT][0].check(PiSession)
def non_object_lines(session: PiSession, analysis: Analysis) -> Iterator[Fault]:
    nulls = {bad.line for bad in session.bad_lines if bad.detail == "null"} if is_pis_own(session) else ()
    for fault in unreadable_lines(salvage.NON_OBJECT, session, analysis):
        message = "this line is `null`: pi 0.73.1 fails to load the file, and 1.10.0 skips the line"
        yield fault._replace(message=message) if fault.line in nulls else fault


@MISSING_FINAL_NEWLINE.check(PiSession)
def missing_final_newline(session: PiSession, analysis: Analysis) -> Iterator[Fault]:
    last_bad = session.bad_lines[-1] if session.bad_lines else session.torn_header
    if not (session.source.ends_with_newline() or (last_bad and last_bad.end == session.source.size)):
        line = session.entries[-1].line if session.entries else 1
        message = "the file does not end with a newline, so the next row will be glued on and all context lost"
        if is_pis_own(session):
            message += " on pi 0.73.1; 1.10.0 adds the newline itself"
        yield Fault("error", line, message, Fix(True, analysis.editor.append(line, "add a newline")))


@MISSING_KEPT_ROWS.check(PiSession)
def missing_first_kept_row(session: PiSession, analysis: Analysis) -> Iterator[Fault]:
    for summary in analysis.history.rows[:1]:
        kept = session.first_kept.get(summary.id)
        if kept and all(row.id != kept for row in analysis.history.chain):
            message = "this compaction keeps from a row that is not in its history, so only its summary is resumed"
            yield Fault("warning", summary.line, message)


CHECKS: list[Check[Any]] = [
    missing_header,
    refused_mark,
    non_object_lines,
    missing_final_newline,
    missing_first_kept_row,
    turn_rules.no_prompt_at_all,
    turn_rules.duplicate_turns,
]
