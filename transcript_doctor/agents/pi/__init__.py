"""pi: `~/.pi/agent/sessions/--<project>--/<time>_<session id>.jsonl`."""

from __future__ import annotations

import re
from typing import ClassVar

from ...core.agent import Agent, Match
from ...core.blocks import Block, Role, content_blocks
from ...core.entry import NOTICE
from ...core.home import Home
from ...core.session import Origin
from ...storage.sample import Sample
from ...values import Record, array, dig, string, total
from ...words import spending
from . import rules  # noqa: F401  (importing a rule declares it)
from .editor import PiEditor
from .home import PiHome
from .loader import PiLoader
from .reader import PiReader
from .session import PiSession

INPUT_TOKENS = ("input", "cacheRead", "cacheWrite")

_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "toolResult": "tool"}
# Types of row that only pi writes, each with a key that it always has.
_OWN_ROWS = {
    "compaction": "tokensBefore",
    "branch_summary": "fromId",
    "custom": "customType",
    "custom_message": "customType",
    "model_change": "modelId",
    "thinking_level_change": "thinkingLevel",
}


class Pi(Agent[PiSession]):
    format = "pi"
    name = "pi"
    id_key = "id"
    parent_key = "parentId"
    opening = re.compile(rb'\{\s*"type"\s*:\s*"session"\s*,\s*"version"\s*:')
    home: ClassVar[Home] = PiHome()

    def match(self, record: Record) -> Match:
        type_, message = string(record.get("type")), record.get("message")
        if type_ == "session":
            is_header = "id" in record and "timestamp" in record and ("cwd" in record or "version" in record)
            return Match.NONE if not is_header else Match.SURE if "cwd" in record else Match.WEAK
        if type_ == "message" and isinstance(message, dict):
            return _match_message(record, message)
        if not (type_ and "id" in record and "parentId" in record and "timestamp" in record):
            return Match.NONE
        if type_ in _OWN_ROWS and _OWN_ROWS[type_] in record:
            return Match.SURE
        return Match.WEAK if type_ in (*_OWN_ROWS, "message", "label", "session_info", "leaf") else Match.NONE

    def is_row(self, record: Record) -> bool:
        return ("type" in record and "id" in record and "parentId" in record) or super().is_row(record)

    def recognise(self, sample: Sample, records: list[Record]) -> Match:
        # Agents that took pi's rows begin with a header of their own, and ours must not go on top of it.
        if records and not self.is_row(records[0]) and all(record.get("type") != "session" for record in records):
            return Match.NONE
        return super().recognise(sample, records)

    def read(self, origin: Origin) -> PiSession:
        return PiReader(self, origin).session()

    def blocks(self, record: Record) -> list[Block]:
        if isinstance(message := record.get("message"), dict):
            role = _ROLES.get(string(message.get("role")), "system")
            blocks = content_blocks(message.get("content"), role, ("message", "content"))
            if role != "tool":
                return blocks
            name, call = string(message.get("toolName")), string(message.get("toolCallId"))
            return [block._replace(name=name, call=call) if block.kind == "result" else block for block in blocks]
        key = "summary" if "summary" in record else "content"
        return content_blocks(record.get(key), "system", (key,))

    def input_tokens(self, record: Record) -> float:
        return total(dig(record, "message", "usage"), *INPUT_TOKENS)

    def spent(self, session: PiSession) -> str:
        return spending(blank_reply_tokens(session))

    def loader(self, session: PiSession) -> PiLoader:
        return PiLoader(session)

    def editor(self, session: PiSession) -> PiEditor:
        return PiEditor(session)


def _match_message(record: Record, message: Record) -> Match:
    if string(message.get("role")) not in _ROLES or not ("parentId" in record or "timestamp" in record):
        return Match.NONE
    types = {string(dig(block, "type")) for block in array(message.get("content"))}
    if types & {"tool_use", "tool_result"}:  # pi has other names for these
        return Match.NONE
    is_own = type(message.get("timestamp")) is int or "toolCallId" in message or "stopReason" in message
    return Match.SURE if is_own or "toolCall" in types else Match.WEAK if "parentId" in record else Match.NONE


def blank_reply_tokens(session: PiSession) -> float:
    usages = [dig(session.record(row), "message", "usage") for row in session.entries if row.kind == NOTICE]
    return sum(total(usage, *INPUT_TOKENS, "output") for usage in usages)
