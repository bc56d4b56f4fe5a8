"""Faults that only TunaCode's documents have."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from ...adapter.abilities import spending_of
from ...analysis.loss import Analysis
from ...core.entry import ERROR, NOTICE, REPLY, RESULT, SYSTEM, Entry
from ...core.fix import Edit, Fix, Waiver
from ...lint.records import INVALID_RECORD
from ...lint.request.checks import UNPAIRED_TOOL_CALL
from ...lint.rule import Check, Fault, Layer, Rule, error_if
from ...lint.shared import TORN_DOCUMENT
from ...values import Record, moment
from .content import is_old
from .session import TunaSession

OLD_FORMAT = Rule("old-format", Layer.RECORDS)
MISSING_REPLIES = Rule("missing-replies", Layer.RECORDS)
TRAILING_TOOL_CALL = Rule("trailing-tool-call", Layer.REQUEST)

_CANCELLED = "The call was interrupted, and its result was not recorded."


@TORN_DOCUMENT.check(TunaSession)
def torn_document(session: TunaSession, analysis: Analysis) -> Iterator[Fault]:
    if session.torn_line:
        message = "the document breaks off or has a syntax error here, so TunaCode cannot load any of it"
        yield Fault("error", session.torn_line, message, way_out=["rescue" if analysis.messages else "export"])


@INVALID_RECORD.check(TunaSession)
def invalid_records(session: TunaSession, analysis: Analysis) -> Iterator[Fault]:
    for line, problem, _ in session.invalid:
        if session.is_old:
            yield Fault("warning", line, problem)
        else:
            way_out = ["rescue" if analysis.messages else "export"]
            yield Fault(
                "error", line, f"{problem}; TunaCode fails to load the file, and gives no reason", way_out=way_out
            )


@OLD_FORMAT.check(TunaSession)
def old_format(session: TunaSession, analysis: Analysis) -> Iterator[Fault]:
    if session.is_old and analysis.messages and not session.torn_line:
        message = "TunaCode 0.1.61 or earlier wrote this file, and later releases, such as 0.2.3, will not load it"
        yield Fault("warning", 1, message, way_out=["rescue"])


@MISSING_REPLIES.check(TunaSession)
def missing_replies(session: TunaSession, analysis: Analysis) -> Iterator[Fault]:
    is_accountable = analysis.messages and not (
        session.document.get("compaction") or session.invalid or session.torn_line
    )
    if is_accountable and session.tokens > session.replied_tokens:
        message = (
            f"the session spent {spending_of(session)}, but the saved replies account for only "
            f"{session.replied_tokens:,.0f} tokens; this file cannot give the others back"
        )
        yield Fault("warning", 1, message)


def _exchanges(analysis: Analysis) -> list[tuple[Entry | None, list[Entry]]]:
    """Each row that is no result, with the results right after it. The API looks for them nowhere else."""
    exchanges: list[tuple[Entry | None, list[Entry]]] = [(None, [])]
    for row in analysis.history.chain:
        if row.kind == RESULT:
            exchanges[-1][1].append(row)
        elif row.kind not in (SYSTEM, NOTICE):
            exchanges.append((row, []))
    return exchanges


@TRAILING_TOOL_CALL.check(TunaSession)
def unanswered_calls(session: TunaSession, analysis: Analysis) -> Iterator[Fault]:
    last_reply = next((row for row in reversed(session.entries) if row.kind == REPLY), None)
    for reply, results in analysis.once(_exchanges):
        answered = {row.tools[0] for row in results}
        if reply and (calls := [tool for tool in reply.tools if tool not in answered]):
            # If the provider has answered a later prompt, it accepts the missing result.
            is_refused = reply is last_reply or analysis.history.chain[-1].kind == ERROR
            effect = "every later prompt is refused" if is_refused else "another provider may refuse the session"
            fix = Fix(False, [_answer(session, reply, calls)], waivers=[Waiver.ADDS])
            yield Fault(error_if(is_refused), reply.line, f"this tool call has no result, so {effect}", fix)


@UNPAIRED_TOOL_CALL.check(TunaSession)
def results_without_a_call(session: TunaSession, analysis: Analysis) -> Iterator[Fault]:
    for reply, results in analysis.once(_exchanges):
        calls = set(reply.tools if reply else ())
        for row in results:
            if row.tools[0] not in calls:
                yield Fault(
                    "warning", row.line, "this tool result does not follow its call, which a provider may refuse"
                )


def _answer(session: TunaSession, reply: Entry, calls: list[str]) -> Edit:
    """Insert a result that says each call was interrupted, right after the reply."""
    names = {block.call: block.name for block in session.blocks(reply)}
    about = [{"tool_call_id": call, "tool_name": names.get(call)} for call in calls]
    results: list[Record]
    if is_old(session.record(reply)):
        stamp = {"timestamp": reply.time} if moment(reply.time) else {}
        parts = [{**call, "content": _CANCELLED, **stamp, "part_kind": "tool-return"} for call in about]
        results = [{"parts": parts, "kind": "request"}]
    else:
        content = [{"type": "text", "text": _CANCELLED}]
        results = [{"role": "tool_result", **call, "content": content, "is_error": True} for call in about]
    before = session.source.read(max(0, reply.start - 200), reply.start)
    margin, indent = before[len(before.rstrip()) :], 2 if b"\n" in session.raw(reply) else None
    added = b"".join(
        b"," + margin + json.dumps(each, indent=indent).encode().replace(b"\n", margin) for each in results
    )
    return Edit.inserting(reply.line, reply.end, "add a result that says the call was interrupted", added)


CHECKS: list[Check[Any]] = [
    torn_document,
    invalid_records,
    old_format,
    missing_replies,
    unanswered_calls,
    results_without_a_call,
]
