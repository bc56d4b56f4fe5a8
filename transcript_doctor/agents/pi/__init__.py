"""pi: `~/.pi/agent/sessions/--<project>--/<time>_<session id>.jsonl`."""

from __future__ import annotations

import os
import re
import time
from typing import TYPE_CHECKING, ClassVar

from ...core.agent import Agent, Match
from ...core.blocks import Block, Role, content_blocks
from ...core.entry import NOTICE
from ...core.home import Home
from ...core.rescue import Draft, NewSession
from ...core.session import Origin
from ...storage.sample import Sample
from ...values import Record, array, dig, string, timestamp, total
from ...words import spending
from .home import PiHome
from .projects import folder_name, is_project_folder, lost_project

if TYPE_CHECKING:
    from .editor import PiEditor
    from .loader import PiLoader
    from .session import PiSession

INPUT_TOKENS = ("input", "cacheRead", "cacheWrite")

_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "toolResult": "tool"}
# Types of row that only pi writes, each with a key that it always has.
_OWN_ROWS = {
    "compaction": "tokensBefore",
    "branch_summary": "fromId",
    "custom": "customType",
    "custom_message": "customType",
    "context_edit": "replacement",
    "model_change": "modelId",
    "thinking_level_change": "thinkingLevel",
}


class Pi(Agent["PiSession"]):
    format = "pi"
    name = "pi"
    id_key = "id"
    parent_key = "parentId"
    opening = re.compile(rb'\{\s*"type"\s*:\s*"session"\s*,\s*"version"\s*:')
    branch_mark = re.compile(rb'"type"\s*:\s*"branch_summary|"fromId"\s*:')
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
        from . import rules, turn_rules  # noqa: F401  (importing a rule declares it)
        from .reader import PiReader

        return PiReader(self, origin).session()

    def blocks(self, record: Record) -> list[Block]:
        if isinstance(message := record.get("message"), dict):
            role = _ROLES.get(string(message.get("role")), "system")
            if message.get("role") == "bashExecution":
                keys = [key for key in ("command", "output") if isinstance(message.get(key), str)]
                return [Block("text", "system", message[key], ("message", key)) for key in keys]
            blocks = content_blocks(message.get("content"), role, ("message", "content"))
            if role != "tool":
                return blocks
            name, call = string(message.get("toolName")), string(message.get("toolCallId"))
            return [block._replace(name=name, call=call) if block.kind == "result" else block for block in blocks]
        if isinstance(replacement := record.get("replacement"), dict):
            return content_blocks(replacement.get("content"), "system", ("replacement", "content"))
        key = "summary" if "summary" in record else "content"
        return content_blocks(record.get(key), "system", (key,))

    def input_tokens(self, record: Record) -> float:
        return total(dig(record, "message", "usage"), *INPUT_TOKENS)

    def spent(self, session: PiSession) -> str:
        return spending(blank_reply_tokens(session))

    def loader(self, session: PiSession) -> PiLoader:
        from .loader import PiLoader

        return PiLoader(session)

    def editor(self, session: PiSession) -> PiEditor:
        from .editor import PiEditor

        return PiEditor(session)

    def rescue(self, draft: Draft[PiSession]) -> NewSession:
        from .rescue import new_lines

        project = draft.project or draft.session.project or lost_project(draft.session)
        folder = os.path.dirname(os.path.abspath(draft.session.path))
        if draft.project and is_project_folder(folder):
            folder = os.path.join(os.path.dirname(folder), folder_name(project))
        now = timestamp(time.time())
        path = os.path.join(folder, f"{re.sub('[:.]', '-', now)}_{draft.id}.jsonl")
        return NewSession(path, draft.id, new_lines(draft, project, now), self.home.resume_command(path, draft.id))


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
