"""TunaCode's sessions: one JSON document, in either of two generations."""

from __future__ import annotations

import json
import os
import re
from codecs import BOM_UTF8

from ...catalog import violation
from ...core.chains import Index
from ...core.entry import (
    ERROR,
    PROMPT,
    REPLY,
    RESULT,
    SYSTEM,
    UNREADABLE,
    Client,
    DoctorError,
    Edit,
    Entry,
    Record,
    Resumed,
    Violation,
    moment,
)
from ...core.session import Transcript, dig, spending, string, total
from ...storage import salvage, splice
from ...storage.source import Source

MAX_DOCUMENT = 256 << 20

_NAME = re.compile(r"[0-9a-f]{16}_[0-9a-f-]{36}\.json")
_OPENING = re.compile(rb'\s*\{\s*"version"\s*:\s*1\s*,\s*"session_id"\s*:\s*"[^"]*"\s*,\s*"project_id"')
_TOKENS = ("prompt_tokens", "completion_tokens", "input", "output", "input_tokens", "output_tokens")
_ROLES = {"user": PROMPT, "assistant": REPLY, "tool_result": RESULT}
_CANCELLED = "The call was interrupted, and its result was not recorded."
_PEEK = 1 << 16


class TunaCode(Transcript):
    format = "tunacode"
    agent = "TunaCode"
    append_only = False

    def __init__(self, path: str, source: Source) -> None:
        super().__init__(path, source, [])
        self.torn_line = 0
        self.replied_tokens = 0.0
        if source.size > MAX_DOCUMENT:
            raise DoctorError(f"not checked: a JSON document may have at most {MAX_DOCUMENT >> 20} MiB")
        raw = source.read(0, source.size)
        try:
            document = salvage.parse(raw.removeprefix(BOM_UTF8), salvage.ANY_JSON)
        except ValueError as error:
            self.torn_line = error.lineno if isinstance(error, json.JSONDecodeError) else 1
            document = None
        except RecursionError:
            raise DoctorError("not checked: the document is nested too deeply") from None
        self.document: Record = document if isinstance(document, dict) else {}
        self.session = string(self.document.get("session_id"))
        self.tokens = total(self.document.get("session_total_usage"), *_TOKENS)
        self.uses_parts = dig(self.document, "session_total_usage", "prompt_tokens") is not None  # up to 0.1.61
        if isinstance(messages := self.document.get("messages"), list):
            self._read(raw, messages)

    @staticmethod
    def may_be(path: str, source: Source) -> bool:
        """A cheap look at both ends, so that ordinary JSON is not parsed."""
        ends = source.read(0, _PEEK) + source.read(max(_PEEK, source.size - _PEEK), source.size)
        return b'"session_total_usage"' in ends or _begins_as_session(path, ends)

    def is_session(self) -> bool:
        if self.torn_line:
            return _begins_as_session(self.path, self.source.read(0, _PEEK))
        return {"session_id", "session_total_usage", "messages"} <= self.document.keys()

    def _read(self, raw: bytes, messages: list[object]) -> None:
        array = splice.locate(raw, ("messages",))
        line, counted, time = 1, 0, string(self.document.get("last_modified"))
        for span, message in zip(splice.members(raw, array.value_start) if array else (), messages, strict=False):
            line += raw.count(b"\n", counted, span.start)
            counted, parent = span.start, self.entries[-1].id if self.entries else None
            entry = Entry(line, span.start, span.end - span.start, f"#{span.key}", parent, SYSTEM, time)
            if problem := violation("tunacode", message):
                entry.kind = UNREADABLE
                self.violations.append(Violation(line, problem, None if self.uses_parts else entry))
            elif isinstance(message, dict):
                _classify(entry, message)
                self.replied_tokens += total(message.get("usage"), *_TOKENS)
            self.entries.append(entry)

    def resume(self, index: Index, clients: list[Client], as_written: bool) -> list[Resumed]:
        if as_written and (self.torn_line or any(violation.row for violation in self.violations)):
            return [Resumed(client, failure="fails to load the file") for client in clients]
        return super().resume(index, clients, as_written)

    def spent(self) -> str:
        usage = self.document.get("session_total_usage")
        spent = spending(
            self.tokens or total(usage, "total_tokens"), total(usage, "cost") or total(dig(usage, "cost"), "total")
        )
        # The scratchpad notes every second iteration, and counts from the start in each turn.
        timeline = dig(self.document, "react_scratchpad", "timeline")
        notes = [string(dig(step, "thoughts")) for step in timeline] if isinstance(timeline, list) else []
        counts = [int(found[1]) for note in notes if (found := re.search(r"iteration (\d{1,9})", note))]
        iterations = sum(
            count for count, following in zip(counts, [*counts[1:], 0], strict=False) if following <= count
        )
        return f"{spent} over at least {iterations} iterations" if spent and iterations else spent

    def content(self, row: Entry) -> object:
        record = self.record(row)
        if not isinstance(parts := record.get("parts"), list):
            return record.get("content")
        return [part for part in parts if dig(part, "part_kind") != "system-prompt"]

    def answer(self, reply: Entry, calls: list[str]) -> Edit:
        """Append a result that says each call was interrupted."""
        record, time = self.record(reply), string(self.document.get("last_modified"))
        blocks = record.get("parts") or record["content"]
        names = {string(dig(b, "tool_call_id") or dig(b, "id")): dig(b, "tool_name") or dig(b, "name") for b in blocks}
        about = [{"tool_call_id": call, "tool_name": names.get(call)} for call in calls]
        results: list[Record]
        if "parts" in record:
            stamp = {"timestamp": time} if moment(time) else {}
            parts = [{**call, "content": _CANCELLED, **stamp, "part_kind": "tool-return"} for call in about]
            results = [{"parts": parts, "kind": "request"}]
        else:
            content = [{"type": "text", "text": _CANCELLED}]
            results = [{"role": "tool_result", **call, "content": content, "is_error": True} for call in about]

        def add(raw: bytes) -> bytes:
            indent = 2 if b"\n" in self.raw(reply) else None
            for result in results:
                raw = splice.append(raw, ("messages",), json.dumps(result, indent=indent).encode())
            return raw

        return Edit(reply.line, 0, self.source.size, "add a result that says the call was interrupted", add)

    def describe(self) -> tuple[str, str]:
        return "", string(self.document.get("working_directory"))


def _begins_as_session(path: str, head: bytes) -> bool:
    return bool(_OPENING.match(head.removeprefix(BOM_UTF8)) or _NAME.fullmatch(os.path.basename(path)))


def _classify(entry: Entry, message: Record) -> None:
    if isinstance(parts := message.get("parts"), list):
        calls = tuple(filter(None, (string(dig(part, "tool_call_id")) for part in parts)))
        entry.kind, entry.tools = REPLY if message.get("kind") == "response" else RESULT if calls else PROMPT, calls
        return
    entry.kind, content = _ROLES.get(string(message.get("role")), SYSTEM), message.get("content")
    if entry.kind is RESULT:
        entry.tools = (string(message.get("tool_call_id")),)
    elif entry.kind is REPLY and not content:
        entry.kind = ERROR
    elif entry.kind is REPLY and isinstance(content, list):
        entry.tools = tuple(string(block.get("id")) for block in content if dig(block, "type") == "tool_call")
