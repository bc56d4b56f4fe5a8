"""Faults that only TunaCode's documents have."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ...analysis.loss import Analysis
from ...core.entry import REPLY, RESULT, SYSTEM, Entry
from ...core.fix import Edit, Fix, Waiver
from ...lint.rule import Fault, Layer, Rule
from ...lint.shared import TORN_DOCUMENT
from ...values import Record, moment
from .session import TunaSession

MISSING_REPLIES = Rule("missing-replies", Layer.RECORDS)
TRAILING_TOOL_CALL = Rule("trailing-tool-call", Layer.CONTENT)

_CANCELLED = "The call was interrupted, and its result was not recorded."


@TORN_DOCUMENT.check(TunaSession)
def torn_document(session: TunaSession, analysis: Analysis) -> Iterator[Fault]:
    if session.torn_line:
        message = "the document breaks off or has a syntax error here, so TunaCode cannot load any of it"
        yield Fault("error", session.torn_line, message)


@MISSING_REPLIES.check(TunaSession)
def missing_replies(session: TunaSession, analysis: Analysis) -> Iterator[Fault]:
    is_accountable = analysis.messages and not (session.document.get("compaction") or session.invalid)
    if is_accountable and session.tokens > session.replied_tokens:
        message = (
            f"the session spent {session.agent.spent(session)}, but the saved replies account for only "
            f"{session.replied_tokens:,.0f} tokens; this file cannot give the others back"
        )
        yield Fault("warning", 1, message)


@TRAILING_TOOL_CALL.check(TunaSession)
def trailing_call(session: TunaSession, analysis: Analysis) -> Iterator[Fault]:
    answered: set[str] = set()
    for row in reversed(session.entries):
        if row.kind == REPLY and (open_calls := [tool for tool in row.tools if tool not in answered]):
            message = "the session ends with a tool call that has no result, so the next prompt is refused"
            yield Fault(
                "error", row.line, message, Fix(False, [_answer(session, row, open_calls)], waivers=[Waiver.ADDS])
            )
        if row.kind not in (RESULT, SYSTEM):
            break
        answered.update(row.tools)


def _answer(session: TunaSession, reply: Entry, calls: list[str]) -> Edit:
    """Append a result that says each call was interrupted."""
    names = {block.call: block.name for block in session.blocks(reply)}
    about = [{"tool_call_id": call, "tool_name": names.get(call)} for call in calls]
    results: list[Record]
    if "parts" in session.record(reply):
        stamp = {"timestamp": reply.time} if moment(reply.time) else {}
        parts = [{**call, "content": _CANCELLED, **stamp, "part_kind": "tool-return"} for call in about]
        results = [{"parts": parts, "kind": "request"}]
    else:
        content = [{"type": "text", "text": _CANCELLED}]
        results = [{"role": "tool_result", **call, "content": content, "is_error": True} for call in about]
    last = session.entries[-1]
    before = session.source.read(max(0, last.start - 200), last.start)
    margin, indent = before[len(before.rstrip()) :], 2 if b"\n" in session.raw(reply) else None
    added = b"".join(
        b"," + margin + json.dumps(each, indent=indent).encode().replace(b"\n", margin) for each in results
    )
    return Edit.inserting(reply.line, last.end, "add a result that says the call was interrupted", added)
