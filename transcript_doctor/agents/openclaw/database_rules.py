"""Faults that only sessions in the database have, or that cost something else there than in a file."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import partial

from ...analysis.loss import Analysis
from ...core.entry import MESSAGES, REPLY, Entry
from ...core.fix import Fix, Waiver
from ...lint.lines import UNREADABLE_LINES, unreadable_lines
from ...lint.links import BROKEN_LINKS, broken_links
from ...lint.rule import Fault, Place
from ...lint.shared import MISSING_HEADER, STALE_INDEX
from ...words import cut_off
from .loader import NOT_JSON
from .session import UNPACKABLE, StoredSession


def unreadable_rows(kind: str, session: StoredSession, analysis: Analysis) -> Iterator[Fault]:
    bad_lines = {bad.line: bad for bad in session.bad_lines if bad.kind == kind}
    for fault in unreadable_lines(kind, session, analysis):
        bad = bad_lines[fault.line]
        rows = session.source.read(bad.start, bad.end - 1).split(b"\n")  # bad rows in a run are one fault
        cure = _deletion(session, session.origin.row_numbers[bad.line - 1 : bad.line - 1 + len(rows)])
        if urgent := any(row != UNPACKABLE for row in rows):
            problem = "URGENT: this row is not JSON, so the whole gateway refuses to start"
        else:
            problem = "this row does not decompress, so every turn of the session fails"
        message = f"{problem}. `export` saves what is legible; then stop the gateway, run this, and start it"
        yield Fault("error", bad.line, message, fault.fix, urgent=urgent, way_out=["export"], cure=cure)


UNREADABLE_ROW_CHECKS = [
    UNREADABLE_LINES[kind][0].check(StoredSession)(partial(unreadable_rows, kind)) for kind in NOT_JSON
]


def _deletion(session: StoredSession, row_numbers: Sequence[int]) -> list[str]:
    """The command that deletes these rows with all that refers to them, and has the index rebuilt.

    Without the rebuild, the gap in the index would cut off all the rows before them.
    """
    quoted = session.id.replace("'", "''")
    numbers = ", ".join(map(str, row_numbers))
    statements = (
        "PRAGMA foreign_keys = ON; "
        f"DELETE FROM transcript_events WHERE session_id = '{quoted}' AND seq IN ({numbers}); "
        f"UPDATE session_transcript_index_state SET needs_rebuild = 1 WHERE session_id = '{quoted}';"
    )
    return ["sqlite3", os.path.abspath(session.path), statements]


@MISSING_HEADER.check(StoredSession)
def missing_header(session: StoredSession, analysis: Analysis) -> Iterator[Fault]:
    if not session.header and session.entries:
        message = "the session has no header, so OpenClaw refuses every turn; `openclaw doctor --fix` adds one"
        yield Fault("error", 1, message, way_out=["rescue"])


@STALE_INDEX.check(StoredSession)
def stale_index(session: StoredSession, analysis: Analysis) -> Iterator[Fault]:
    loss = analysis.worst
    if session.origin.active_ids is None or loss.resumed.failure or not loss.lost:
        return
    (rebuilt,) = analysis.loader.resume(analysis.graph.index, analysis.clients, False)
    if lost := loss.lost.intersection(rebuilt.rows).difference(session.unnamed):
        message = f"OpenClaw builds each turn from an index that leaves this row out; {cut_off(len(lost))}"
        yield Fault("error", min(row.line for row in lost), message, way_out=["rescue"])


@BROKEN_LINKS["null"].check(StoredSession)
def null_parents(session: StoredSession, analysis: Analysis) -> Iterator[Fault]:
    """OpenClaw marks a new start with a `reset` row, a `leaf` row or a new session id, so any other root is suspect."""
    yield from broken_links("null", session, analysis)
    for root, tip in session.new_roots.items():
        if root.parent and root in analysis.chain_index:
            message = "this row has no parent, so all before it will be cut off when OpenClaw next rebuilds its index"
            yield Fault("warning", root.line, message, related=[Place(tip, "the row before it")], way_out=["rescue"])
    for root in analysis.history.chain[:1]:
        if (before := session.new_roots.get(root)) and (lost := _answered_messages(session, analysis, before)):
            message = f"this row has no parent although no reset was asked for; {cut_off(lost)}"
            fix = Fix(False, analysis.editor.relink(root, before), waivers=[Waiver.REVIVES])
            place = Place(before, "the row before it")
            yield Fault("warning", root.line, message, fix, [place], way_out=["rescue", "--unsafe"])


def _answered_messages(session: StoredSession, analysis: Analysis, tip: Entry) -> int:
    """How many messages the tip's chain would send; 0 if they are only prompts that failed, or are summarised since."""
    index = analysis.graph.threaded
    if any(row.id in session.first_kept for row in analysis.history.chain):
        return 0
    rows = analysis.loader.context(index.chain(tip), index).rows
    return sum(row.kind in MESSAGES for row in rows) if any(row.kind == REPLY for row in rows) else 0
