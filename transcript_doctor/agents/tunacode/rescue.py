"""A new document, in the form that 0.1.62 and later load."""

from __future__ import annotations

import json
import os
import re
from datetime import UTC, datetime

from ...adapter.rescue import Draft, NewSession
from ...catalog import schema_problem
from ...core.blocks import Block
from ...core.entry import NOTICE, PROMPT, REPLY, RESULT, SUMMARY, Entry
from ...storage import salvage
from ...system.paths import working_folder
from ...values import Record, array, dig, string, total, value_at
from .content import is_old
from .projects import project_id
from .session import TunaSession

_COUNTS = ("input", "output", "cache_read", "cache_write")


def new_session(draft: Draft[TunaSession]) -> NewSession:
    return placed(draft, [_message(draft.session, row) for row in draft.rows if row.kind != SUMMARY])


def placed(draft: Draft[TunaSession], messages: list[Record]) -> NewSession:
    """A document of these messages, with the old summary if that is among the draft's rows."""
    session, old, now = draft.session, draft.session.document, datetime.now(UTC).isoformat()
    has_summary = any(row.kind == SUMMARY for row in draft.rows)
    prefix = _project_id(draft)
    document = {
        "version": 1,
        "session_id": draft.id,
        "project_id": prefix,
        "created_at": now,
        "last_modified": now,
        "working_directory": draft.project or session.project,
        "selected_skill_names": _strings(old.get("selected_skill_names")),
        "current_model": string(old.get("current_model")) or None,
        "session_total_usage": summed_usage([message.get("usage") for message in messages]),
        "thoughts": _strings(old.get("thoughts")),
        "messages": messages,
        "compaction": _compaction(old.get("compaction"), now) if has_summary else None,
    }
    notes = [f"TunaCode keeps no titles: open it with /resume load {draft.id[:8]}"]
    if session.is_old:
        notes.append("it has the form of TunaCode 0.1.62 and later, without the old system prompt, costs and to-dos")
    path = os.path.join(os.path.dirname(os.path.abspath(session.path)), f"{prefix}_{draft.id}.json")
    return NewSession(path, draft.id, [json.dumps(document, indent=2).encode()], ["tunacode"], notes)


def _project_id(draft: Draft[TunaSession]) -> str:
    if not draft.project and re.fullmatch(r"\w{1,64}", old := string(draft.session.document.get("project_id"))):
        return old
    return project_id(draft.project or draft.session.project or working_folder())


def _message(session: TunaSession, row: Entry) -> Record:
    """As it is if TunaCode loads it, and otherwise made anew from its content."""
    record = session.record(row)
    if "role" in record and not schema_problem("tunacode", record):
        return record
    blocks = session.blocks(row)
    content = [_content(record, block) for block in blocks]
    if row.kind in (PROMPT, NOTICE):
        return {"role": "user" if row.kind == PROMPT else "system", "content": content}
    if row.kind == RESULT:
        is_error = record.get("is_error") is True or record.get("part_kind") == "retry-prompt"
        about = {"tool_call_id": row.tools[0], "tool_name": string(record.get("tool_name"))}
        return {"role": "tool_result", **about, "content": content, "is_error": is_error}
    usage = record.get("usage")
    if is_old(record):
        usage = {key: dig(usage, f"{key}_tokens") for key in _COUNTS}
    reason = "tool_calls" if row.tools else "stop" if row.kind == REPLY else "error"
    return {"role": "assistant", "content": content, "stop_reason": reason, "usage": summed_usage([usage])}


def _content(record: Record, block: Block) -> object:
    if block.kind == "call":
        arguments = salvage.record_in(block.text.encode(errors="replace"))
        return {"type": "tool_call", "id": block.call, "name": block.name, "arguments": arguments}
    if block.kind == "thinking":
        return {"type": "thinking", "thinking": block.text}
    return value_at(record, block.path) if block.kind == "media" else {"type": "text", "text": block.text}


def summed_usage(usages: list[object]) -> Record:
    """The sum, with every key that the loader asks for."""
    counts = {key: int(sum(total(usage, key) for usage in usages)) for key in _COUNTS}
    cost = {key: float(sum(total(dig(usage, "cost"), key) for usage in usages)) for key in (*_COUNTS, "total")}
    return {**counts, "total_tokens": sum(counts.values()), "cost": cost}


def _compaction(old: object, now: str) -> Record | None:
    if not (summary := string(dig(old, "summary"))).strip():
        return None
    counts = {key: int(total(old, key)) for key in ("compacted_message_count", "tokens_before", "tokens_after")}
    times = {"compaction_count": max(1, int(total(old, "compaction_count")))}
    return {"summary": summary, **counts, **times, "last_compacted_at": string(dig(old, "last_compacted_at")) or now}


def _strings(values: object) -> list[str]:
    return [value for value in array(values) if isinstance(value, str)]
