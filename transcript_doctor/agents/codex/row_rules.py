"""Faults for which Codex refuses a rollout, or skips one of its rows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import cast

from ...analysis.loss import Analysis
from ...catalog import Severity
from ...core.fix import Edit, Fix
from ...lint.lines import INVALID_UTF8_LINE, LONE_SURROGATE, UNREADABLE_LINES, unreadable_lines
from ...lint.records import INVALID_RECORD
from ...lint.rule import Fault, error_if
from ...lint.shared import MISSING_HEADER
from ...storage import salvage, splice
from ...storage.salvage import BadLine
from .editor import CodexEditor
from .items import item_in
from .session import KEPT, CodexSession
from .shapes import wrong_fields


@MISSING_HEADER.check(CodexSession)
def missing_header(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    header = session.header
    if session.header_problem:
        message = f"{session.header_problem}, so Codex refuses it"
    elif "history_mode" not in header.payload and any(row.shown is not None for row in session.numbering):
        message = "the header lacks `history_mode`, so Codex shows none of the thread's turns"
    else:
        return
    if not session.entries:
        yield Fault("error", header.line, message)
        return
    first = session.numbering[0].ordinal if session.numbering else None
    if not header.record and (first or 0) > 1 and "history_base" not in session.facts:
        message += "; if it is a fork, the link to the turns that it inherited is gone too"
    edits = cast(CodexEditor, analysis.editor).write_header()
    yield Fault("error", header.line, message, Fix(True, edits) if edits else None, way_out=[] if edits else ["rescue"])


def unreadable_rows(kind: str, session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    """The general check, with two differences.

    A loss in the history view is an error too, and `rescue` is advised if the fix would move a stored offset.
    """
    for fault in unreadable_lines(kind, session, analysis):
        severity = error_if(fault.severity == "error" or analysis.once(_is_harmful))
        yield fault._replace(severity=severity, way_out=[] if fault.fix else ["rescue"])


UNREADABLE_ROW_CHECKS = [
    rule.check(CodexSession)(partial(unreadable_rows, kind)) for kind, (rule, _) in UNREADABLE_LINES.items()
]


@INVALID_UTF8_LINE.check(CodexSession)
def invalid_utf8(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    effect = "refuses the thread" if analysis.worst.resumed.failure else "skips it"
    for bad in session.bad_lines:
        if bad.kind == salvage.INVALID_UTF8:
            message = f"this line has bytes that are not UTF-8, so Codex {effect}"
            yield Fault(_severity(analysis), bad.line, message, _question_mark_fix(session, bad))


def _question_mark_fix(session: CodexSession, bad: BadLine) -> Fix:
    """A fix that replaces each invalid byte with a question mark.

    In a compaction the items are fixed first, so that the proof can follow each of them. The next round fixes the rest
    of the line.
    """
    rows, note = session.entries_between(bad.start, bad.end), "replace each bad byte with ?"
    items = [row for row in rows if row.flags & KEPT and _with_question_marks(raw := session.raw(row)) != raw]
    edits = [Edit.of(item, note, _with_question_marks) for item in items]
    return Fix(False, edits or [Edit(bad.line, bad.start, bad.end, note, _with_question_marks)], rewrites=items or rows)


def _with_question_marks(raw: bytes) -> bytes:
    return raw.decode(errors="surrogateescape").encode(errors="replace")


@LONE_SURROGATE.check(CodexSession)
def lone_surrogates(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    for bad in session.bad_lines:
        if bad.kind == salvage.SURROGATE:
            note = "replace the half character with U+FFFD"
            fix = Fix(True, [Edit(bad.line, bad.start, bad.end, note, salvage.without_lone_surrogates)])
            yield Fault(_severity(analysis), bad.line, "this line has half of a surrogate pair, so Codex skips it", fix)


@INVALID_RECORD.check(CodexSession)
def invalid_records(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    editor = cast(CodexEditor, analysis.editor)
    for line, problem, row in session.invalid:
        message = f"{problem}, so Codex skips this row"
        if not row:  # no message is lost by it
            yield Fault("warning", line, message)
            continue
        edits = editor.rewrite(
            row, "put it in the shape that Codex reads", partial(_reshaped, session.facts["timestamp"])
        )
        fix = Fix(True, edits, rewrites=[row])
        yield Fault(_severity(analysis), line, message, fix if edits else None, way_out=[] if edits else ["rescue"])


def _reshaped(time: str, raw: bytes) -> bytes:
    record = salvage.record_in(raw)
    item, path = item_in(record)
    for wrong in wrong_fields(item):
        raw = splice.set_value(raw, (*path, *wrong.path), wrong.mended)
    return raw if isinstance(record.get("timestamp"), str) else splice.set_value(raw, ("timestamp",), time)


def _is_harmful(analysis: Analysis) -> bool:
    """Whether the model or the history view loses anything.

    Codex stores each text in several rows, so all unreadable rows of a file get the same severity.
    """
    session, worst = cast(CodexSession, analysis.session), analysis.worst
    return bool(worst.lost or worst.resumed.failure or session.count_unshown(session.illegible_items))


def _severity(analysis: Analysis) -> Severity:
    return error_if(analysis.once(_is_harmful))
