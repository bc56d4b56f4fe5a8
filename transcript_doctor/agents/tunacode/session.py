"""Reading TunaCode's sessions: one JSON document, in either of two generations."""

from __future__ import annotations

import json
from codecs import BOM_UTF8
from dataclasses import dataclass

from ...catalog import schema_problem
from ...core.agent import Agent
from ...core.entry import ERROR, PROMPT, REPLY, RESULT, SYSTEM, UNREADABLE, Entry
from ...core.reading import Reading
from ...core.session import InvalidRecord, Origin, Session
from ...errors import DoctorError
from ...storage import salvage, splice
from ...storage.source import Source
from ...values import Record, array, dig, string, total

MAX_DOCUMENT = 256 << 20
TOKENS = ("prompt_tokens", "completion_tokens", "input", "output", "input_tokens", "output_tokens")

_KINDS = {"user": PROMPT, "assistant": REPLY, "tool_result": RESULT}


@dataclass(frozen=True, eq=False, kw_only=True)
class TunaSession(Session):
    document: Record
    torn_line: int  # 0 if the document parses
    tokens: float
    replied_tokens: float


def parse_document(source: Source) -> tuple[bytes, Record, int]:
    """The bytes, the document, and the line at which it breaks off, if it does."""
    if source.size > MAX_DOCUMENT:
        raise DoctorError(f"not checked: a JSON document may have at most {MAX_DOCUMENT >> 20} MiB")
    raw = source.read(0, source.size)
    try:
        document = salvage.parse(raw.removeprefix(BOM_UTF8), salvage.ANY_JSON)
    except ValueError as error:
        return raw, {}, error.lineno if isinstance(error, json.JSONDecodeError) else 1
    except RecursionError:
        raise DoctorError("not checked: the document is nested too deeply") from None
    return raw, document if isinstance(document, dict) else {}, 0


def read_session(agent: Agent[TunaSession], origin: Origin) -> TunaSession:
    raw, document, torn_line = parse_document(origin.source)
    reading, messages = Reading(agent, origin), array(document.get("messages"))
    uses_parts = dig(document, "session_total_usage", "prompt_tokens") is not None  # up to 0.1.61
    place = splice.locate(raw, ("messages",)) if messages else None
    line, counted, time = 1, 0, string(document.get("last_modified"))
    for span, message in zip(splice.members(raw, place.value_start) if place else (), messages, strict=False):
        line += raw.count(b"\n", counted, span.start)
        counted, parent = span.start, reading.entries[-1].id if reading.entries else None
        entry = Entry(line, span.start, span.end - span.start, f"#{span.key}", parent, UNREADABLE, time)
        if problem := schema_problem("tunacode", message):
            reading.invalid.append(InvalidRecord(line, problem, None if uses_parts else entry))
        else:
            _classify(entry, message)
        reading.entries.append(entry)
    return TunaSession(
        **reading.finish(),
        id=string(document.get("session_id")),
        project=string(document.get("working_directory")),
        document=document,
        torn_line=torn_line,
        tokens=total(document.get("session_total_usage"), *TOKENS),
        replied_tokens=sum(total(dig(message, "usage"), *TOKENS) for message in messages),
    )


def _classify(entry: Entry, message: Record) -> None:
    if isinstance(parts := message.get("parts"), list):
        calls = tuple(filter(None, (string(dig(part, "tool_call_id")) for part in parts)))
        entry.kind, entry.tools = REPLY if message.get("kind") == "response" else RESULT if calls else PROMPT, calls
        return
    entry.kind, content = _KINDS.get(string(message.get("role")), SYSTEM), message.get("content")
    if entry.kind == RESULT:
        entry.tools = (string(message.get("tool_call_id")),)
    elif entry.kind == REPLY and not content:
        entry.kind = ERROR
    elif entry.kind == REPLY and isinstance(content, list):
        entry.tools = tuple(string(block.get("id")) for block in content if dig(block, "type") == "tool_call")
