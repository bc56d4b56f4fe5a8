"""Rows that are valid JSON but break their format's schema, lack an id, or share an id with another row."""

from __future__ import annotations

from collections.abc import Iterator

from ..analysis.loss import Analysis, Loss, side_by_side
from ..core.entry import Entry
from ..core.fix import Edit, Fix
from ..core.session import Session
from ..words import count, cut_off
from .rule import Fault, Layer, Place, Rule, error_if
from .tips import steering_fix

INVALID_RECORD = Rule("invalid-record", Layer.RECORDS)
MISSING_ID = Rule("missing-id", Layer.RECORDS)
REPEATED_ID = Rule("repeated-id", Layer.RECORDS)
REUSED_ID = Rule("reused-id", Layer.RECORDS)

_NOT_TEXT = {"id", "role", "type", "model", "stop_reason", "stopReason", "api", "provider", "usage"}


def _is_worse(losses: list[Loss], than: list[Loss]) -> bool:
    """Whether any client loses a further message, or fails differently, in `losses` as compared with `than`."""
    pairs = side_by_side(losses, than)
    return any(one.lost - other.lost or one.resumed.failure != other.resumed.failure for one, other in pairs)


@INVALID_RECORD.check(Session)
def invalid_records(session: Session, analysis: Analysis) -> Iterator[Fault]:
    if not session.invalid:
        return
    failing = [loss for loss in analysis.as_written if loss.resumed.failure]
    harmful = _is_worse(analysis.as_written, analysis.once_readable)
    for line, problem, row in session.invalid:
        effect = f"; {analysis.label(failing)} {failing[0].resumed.failure}" if row and failing else ""
        fix = Fix(not _holds_text(session, row), removes=[row]) if row and analysis.editor.append_only else None
        yield Fault(error_if(row and harmful), line, f"{problem}{effect}", fix)


def _holds_text(session: Session, row: Entry) -> bool:
    record = session.record(row)
    values = [record.get(key) for key in ("message", "content", "text")]
    for value in values:
        if isinstance(value, dict):
            values += [inner for key, inner in value.items() if key not in _NOT_TEXT]
        elif isinstance(value, list):
            values += value
    return any(isinstance(value, str) and value.strip() for value in values)


@MISSING_ID.check(Session)
def missing_ids(session: Session, analysis: Analysis) -> Iterator[Fault]:
    id_key = session.agent.id_key
    for row in session.unnamed:
        edits = analysis.editor.set_field(row, (id_key,), row.id, "give it an id")
        if relink := analysis.history.relinks.get(row):
            edits += analysis.editor.relink(row, relink.parent)
        severity = error_if(analysis.worst.lost and row in analysis.chain_index)
        message = f"this row has no `{id_key}`, so nothing can link to it{relink.guess if relink else ''}"
        yield Fault(
            severity,
            row.line,
            message,
            Fix(not relink or relink.is_proven, edits, waivers=relink.waivers if relink else []),
        )


def _misled_by_shared_ids(analysis: Analysis) -> list[Loss]:
    return [now for now, then in side_by_side(analysis.once_readable, analysis.by_links) if now.lost - then.lost]


def _cost_of_shared_ids(analysis: Analysis) -> tuple[bool, str]:
    """Whether rows that share an id make a client lose more, and a clause for the message that says how much."""
    lost = max(len(now.lost - then.lost) for now, then in side_by_side(analysis.once_readable, analysis.by_links))
    return _is_worse(analysis.once_readable, analysis.by_links), f"; {cut_off(lost)}" if lost else ""


@REPEATED_ID.check(Session)
def repeated_ids(session: Session, analysis: Analysis) -> Iterator[Fault]:
    if not analysis.graph.repeats:
        return
    harmful, effect = _cost_of_shared_ids(analysis)
    checked_from = 0 if harmful or not session.compactions else session.compactions[-1].row.start
    if not (repeats := {copy: kept for copy, kept in analysis.graph.repeats.items() if copy.start > checked_from}):
        return
    # The clients load the last copy, so where the text differs, the last copy is the one to keep.
    revised = {kept: copy for copy, kept in repeats.items() if not session.same_content(copy, kept)}
    edits = [edit for copy in repeats for edit in analysis.editor.remove(copy, "remove the repeated row")]
    edits += [_replace_with_copy(session, kept, copy) for kept, copy in revised.items() if copy.start > kept.start]
    fix = steering_fix(analysis, _misled_by_shared_ids(analysis), edits)
    fix = fix._replace(safe=fix.safe and not revised, rewrites=[*revised, *revised.values()])
    copy, kept = next(iter(repeats.items()))
    more = f", and so on for {count(len(repeats) - 1, 'more row')}" if len(repeats) > 1 else ""
    message = f"this row repeats the id of line {kept.line}{more}{effect}"
    yield Fault(error_if(harmful), copy.line, message, fix, [Place(kept, "the copy that counts")])


def _replace_with_copy(session: Session, row: Entry, later: Entry) -> Edit:
    text, note = session.raw(later).rstrip(), f"replace it with its later copy, line {later.line}"
    return Edit.of(row, note, lambda old: text + old[len(old.rstrip()) :])


@REUSED_ID.check(Session)
def reused_ids(session: Session, analysis: Analysis) -> Iterator[Fault]:
    graph = analysis.graph
    if not graph.reused:
        return
    editor, edits = analysis.editor, []
    for row, mended in graph.renamed.items():
        if row.id != mended.id:
            edits += editor.set_field(row, (session.agent.id_key,), mended.id, "give it a new id")
        if row.parent != mended.parent:
            edits += editor.set_field(row, (editor.parent_key(row),), mended.parent, "link to the new id")
    harmful, effect = _cost_of_shared_ids(analysis)
    message = f"this row takes the id of a different, earlier row{effect}"
    yield Fault(error_if(harmful), graph.reused[0].line, message, Fix(True, edits))
