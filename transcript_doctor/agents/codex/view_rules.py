"""Faults that keep turns out of the history view, which Codex fills from the ordinals up to a stored cursor."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import partial
from typing import cast

from ...analysis.loss import Analysis
from ...core.fix import Fix, Waiver
from ...lint.rule import Fault, Layer, Rule, error_if
from ...lint.shared import STALE_INDEX
from ...lint.stranded import STRANDED_LINE, stranded_lines
from ...storage import salvage, splice
from ...values import dig, string
from ...words import count
from . import lock, state
from .copies import text_of
from .editor import CodexEditor
from .numbering import Numbered, out_of_order, renumbered
from .places import name_of
from .session import CodexSession

MISSING_ORDINAL = Rule("missing-ordinal", Layer.RECORDS)
REPEATED_ORDINAL = Rule("repeated-ordinal", Layer.RECORDS)

# A turn begins with at least this much bookkeeping, which the view can miss unharmed.
_SPARE_ROWS = 3
_SPARE_BYTES = 1500


@MISSING_ORDINAL.check(CodexSession)
def missing_ordinals(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    rows = [row for row in out_of_order(session.numbering) if row.ordinal is None]
    if session.unnumbered_last_row():
        problem = f"{_rows_have(rows)} no `ordinal`; the last row needs one, so Codex refuses to resume"
        yield _renumbering(session, analysis, rows, problem, is_harmful=True)
    elif rows := [row for row in rows if row.start != session.header.start or not session.header.record]:
        yield _left_out(session, analysis, rows, f"{_rows_have(rows)} no `ordinal`")


@REPEATED_ORDINAL.check(CodexSession)
def repeated_ordinals(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    if rows := [row for row in out_of_order(session.numbering) if row.ordinal is not None]:
        yield _left_out(session, analysis, rows, f"{_rows_have(rows)} an `ordinal` that is not above all earlier ones")


def _rows_have(rows: list[Numbered]) -> str:
    return f"{count(len(rows), 'row')} from here on have" if len(rows) > 1 else "this row has"


def _left_out(session: CodexSession, analysis: Analysis, rows: list[Numbered], problem: str) -> Fault:
    if hidden := session.count_unshown(row.shown for row in rows if row.shown is not None):
        effect = f"so the history view leaves out {count(hidden, 'item')}"
        return _renumbering(session, analysis, rows, f"{problem}, {effect}", is_harmful=True)
    if max(row.ordinal or 0 for row in session.numbering) - _last_ordinal(session) > _SPARE_ROWS:
        effect = "so the history view will leave out the next turn"
        return _renumbering(session, analysis, rows, f"{problem}, {effect}", is_harmful=True)
    effect = "which can freeze the history view of older releases"
    return _renumbering(session, analysis, rows, f"{problem}, {effect}", is_harmful=False)


def _last_ordinal(session: CodexSession) -> int:
    """The ordinal after which Codex numbers the next row."""
    return next((row.ordinal for row in reversed(session.numbering) if row.ordinal is not None), 0)


def _renumbering(
    session: CodexSession, analysis: Analysis, rows: list[Numbered], message: str, is_harmful: bool
) -> Fault:
    """A fault whose fix renumbers the rows.

    Rows that the view has read, or that a fork inherits, must keep their ordinals.
    """
    editor, cursor = cast(CodexEditor, analysis.editor), session.surroundings.cursor
    if editor.is_pinned(rows[0].start):
        return Fault(error_if(is_harmful), rows[0].line, message, way_out=["rescue"])
    pinned = [row for row in session.numbering if editor.is_pinned(row.start)]
    due = max([cursor.ordinal if cursor else 0, *(row.ordinal + 1 for row in pinned if row.ordinal is not None)])
    edits = [
        edit
        for at, (row, ordinal) in enumerate(renumbered(session.numbering[len(pinned) :], due))
        for edit in editor.rewrite(row, "" if at else "number the rows from here on", partial(_numbered, ordinal))
    ]
    if joined := _line_of_another_thread(session, rows[0]):
        message += f"; the fix would guess that all rows are this thread's, but line {joined} names another one"
    fix = Fix(not joined, edits, waivers=[Waiver.JOINS] if joined else [])
    return Fault(error_if(is_harmful), rows[0].line, message, fix)


def _line_of_another_thread(session: CodexSession, misnumbered: Numbered) -> int | None:
    """The line of another thread's header or, as that may be destroyed, of a later event that names a new thread."""
    if session.other_threads:
        return session.other_threads[0].line
    known = {"", string(session.facts["id"])}
    for row in session.numbering:
        thread = string(dig(salvage.record_in(session.source.read(row.start, row.end)), "payload", "thread_id"))
        if row.start < misnumbered.start:
            known.add(thread)
        elif thread not in known and misnumbered is not session.numbering[0]:
            return row.line
    return None


def _numbered(ordinal: int, raw: bytes) -> bytes:
    return splice.set_value(raw, ("ordinal",), ordinal)


@STALE_INDEX.check(CodexSession)
def stale_index(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    around = session.surroundings
    if around.index_is_dead:
        message = "Codex's index has this thread under a path that does not exist, so it finds no rollout"
        yield Fault("error", 1, message, way_out=["rescue"])
    elif around.index_is_behind:
        message = "Codex's index names an earlier segment of this thread, so it resumes the turns that were reverted"
        yield Fault("error", 1, message, way_out=["rescue"])
    elif not around.is_superseded:
        editor = cast(CodexEditor, analysis.editor)
        faults = [*_stale_cursor(session, editor), *_items_gone_from_view(session), *_unread_base(session)]
        # A Codex that has the thread loaded may have read on since we did. That is asked last, because a result that
        # depends on a live process is never cached.
        if faults and not lock.is_held(around.home, session.id):
            yield from faults


def _items_gone_from_view(session: CodexSession) -> Iterator[Fault]:
    """Codex never reads a row again once the cursor has passed it, even if its item is gone from the database."""
    cursor, home = session.surroundings.cursor, session.surroundings.home
    if not (cursor and session.file_name) or session.rollbacks:
        return
    shown = state.shown_items(home, session.file_name.rollout)
    if shown is None:
        return
    absent = {
        row for row in session.numbering if row.shown and row.shown not in shown and (row.ordinal or 0) < cursor.ordinal
    }
    absent.difference_update(out_of_order(session.numbering) if absent else ())  # These have rules of their own.
    if lines := [row.line for row in absent if _shows_a_message(session, row)]:
        message = f"the history view has read past this row, but its database lacks {count(len(lines), 'message')}"
        yield Fault("error", min(lines), message, way_out=["rescue"])


def _shows_a_message(session: CodexSession, row: Numbered) -> bool:
    event = salvage.record_in(session.source.read(row.start, row.end)).get("payload", {})
    return dig(event, "item", "type") in ("UserMessage", "AgentMessage") and bool(text_of(event).strip())


def _unread_base(session: CodexSession) -> Iterator[Fault]:
    """A resume fills the view from the thread's own rollout only."""
    if not session.surroundings.cursor:
        return
    names = filter(None, (name_of(base.path) for base in session.ancestry.bases))
    if not all(state.cursor_of(session.surroundings.home, name.rollout) for name in names):
        message = "the history view has never read the thread's base, so it leaves out the inherited turns"
        yield Fault("warning", session.header.line, message, way_out=["rescue"])


def _stale_cursor(session: CodexSession, editor: CodexEditor) -> Iterator[Fault]:
    cursor, rows = session.surroundings.cursor, session.numbering
    if not cursor or not rows:
        return
    offset = cursor.offset + len(BOM_UTF8) * session.source.has_bom()
    passed = (row for row in rows if row.start < offset and (row.ordinal or 0) >= cursor.ordinal)
    skipped = [row for row in passed if row.shown is not None]
    bytes_ahead = offset - session.source.size
    rows_ahead = cursor.ordinal - 1 - max(row.ordinal or 0 for row in rows)
    if not (skipped or bytes_ahead > 0 or rows_ahead > 0) or editor.restores_offsets:
        return
    if skipped:
        effect = f"so the view leaves out {count(len(skipped), 'item')}"
        message = f"the file has shrunk under the history view's cursor, {effect}"
        yield Fault("error", skipped[0].line, message, way_out=["rescue"])
    else:
        is_harmful = bytes_ahead > _SPARE_BYTES or rows_ahead > _SPARE_ROWS
        effect = "will not show" if is_harmful else "may miss the start of"
        message = f"the history view has read past the file's last row, so it {effect} the next turn"
        yield Fault(error_if(is_harmful), rows[-1].line, message, way_out=["rescue"])


@STRANDED_LINE.check(CodexSession)
def stranded_rows(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    """A row cannot be put back above an offset that Codex has stored, since the offset would then be wrong."""
    for fault in stranded_lines(session, analysis):
        is_pinned = fault.fix and cast(CodexEditor, analysis.editor).is_pinned(fault.fix.edits[0].start)
        yield fault._replace(fix=None, way_out=["export"]) if is_pinned else fault
