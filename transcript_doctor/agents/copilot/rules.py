"""Faults that mean something else in Copilot CLI's files."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import partial
from typing import Any

from ...analysis.loss import Analysis
from ...core.entry import RESULT, Entry
from ...core.fix import Edit, Fix, Waiver
from ...lint.lines import INVALID_UTF8_LINE
from ...lint.records import INVALID_RECORD
from ...lint.rule import Check, Fault, error_if
from ...lint.shared import MISSING_HEADER
from ...storage import salvage, splice
from ...values import UUID_PATTERN, moment, new_id, timestamp
from .fields import WrongField, wrong_fields
from .rescue import start_event
from .session import CopilotSession

_ID_IN_REMAINS = re.compile(rf'"(?:sessionId|sourceSessionId)"\s*:\s*"({UUID_PATTERN.pattern})')


@MISSING_HEADER.check(CopilotSession)
def missing_start(session: CopilotSession, analysis: Analysis) -> Iterator[Fault]:
    if session.entries and not session.has_header:
        found = _ID_IN_REMAINS.search(session.source.read(0, 1 << 18).decode(errors="replace"))
        id = session.id or (found[1] if found else new_id(session.entries[0].id))
        event = start_event(session, id, _first_time(session), session.project)
        top = len(BOM_UTF8) if session.source.has_bom() else 0
        edit = Edit.inserting(1, top, "write a `session.start`", splice.encode(event) + analysis.editor.newline)
        message = "the `session.start` event is missing or torn, so Copilot CLI refuses the file"
        yield Fault("error", 1, message, Fix(True, [edit], waivers=[Waiver.ADDS]))


def _first_time(session: CopilotSession) -> str:
    times = (moment(row.time) or 0 for row in session.entries)
    return timestamp(next((time for time in times if 0 < time < 1 << 33), 0))


@INVALID_RECORD.check(CopilotSession)
def invalid_fields(session: CopilotSession, analysis: Analysis) -> Iterator[Fault]:
    for line, problem, row in session.invalid:
        if row:
            fields = [
                _with_evidence(session, analysis, row, field) for field in wrong_fields(session.record(row), line)
            ]
            is_safe = not any(field.loses_content for field in fields)
            edits = [_mending(row, field) for field in fields]
            fix = Fix(is_safe, edits, rewrites=[] if is_safe else [row])
            yield Fault("error", line, f"{problem}, so Copilot CLI refuses the file", fix)


def _with_evidence(session: CopilotSession, analysis: Analysis, row: Entry, field: WrongField) -> WrongField:
    """The field with its real value as the replacement, if other rows show that value."""
    key = field.path[-1]
    if key == "timestamp":
        parent = analysis.graph.by_id.get(row.parent or "")
        time = moment(row.time) or (parent and moment(parent.time)) or 0
        return field._replace(mended=timestamp(time)) if 0 < time < 1 << 33 else field
    if key == "toolCallId" and row.kind == RESULT:
        return field._replace(mended=row.tools[0])
    if key == "sessionId" and session.id:
        return field._replace(mended=session.id)
    return field


def _mending(row: Entry, field: WrongField) -> Edit:
    name = ".".join(map(str, field.path))
    if field.is_optional:
        return Edit.of(row, f"remove `{name}`", partial(splice.remove, path=field.path[:-1], keys={field.path[-1]}))
    return Edit.of(row, f"give `{name}` the right type", partial(splice.set_value, path=field.path, value=field.mended))


@INVALID_UTF8_LINE.check(CopilotSession)
def invalid_utf8(session: CopilotSession, analysis: Analysis) -> Iterator[Fault]:
    for bad in session.bad_lines:
        if bad.kind == salvage.INVALID_UTF8:
            edit = Edit(bad.line, bad.start, bad.end, "replace the bytes with U+FFFD", salvage.as_valid_utf8)
            message = "this line has bytes that are not UTF-8, so Copilot CLI drops it"
            yield Fault(error_if(analysis.worst.lost), bad.line, message, Fix(True, [edit]))


CHECKS: list[Check[Any]] = [
    missing_start,
    invalid_fields,
    invalid_utf8,
]
