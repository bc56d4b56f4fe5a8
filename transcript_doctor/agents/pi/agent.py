"""The parts of pi, put together."""

from __future__ import annotations

import re
from typing import ClassVar

from ...adapter.abilities import CountsTokens, MarksBranches, NamesSessionInHeaders, RecordsSpending, WritesNewSessions
from ...adapter.agent import Agent
from ...adapter.home import Home
from ...adapter.rescue import Draft, NewSession
from ...core.blocks import Block, content_blocks
from ...core.entry import NOTICE, Entry
from ...core.session import Origin
from ...values import Record, dig, string, total
from ...words import spending
from .authors import PiAuthors
from .detect import ROLES, PiDetector
from .editor import PiEditor
from .home import HOME
from .loader import PiLoader
from .reader import PiReader
from .requests import PiRequests
from .rescue import new_session
from .rules import CHECKS
from .session import PiSession
from .writer import PiWriter

INPUT_TOKENS = ("input", "cacheRead", "cacheWrite")


class Pi(
    PiDetector,
    PiAuthors,
    Agent[PiSession],
    PiRequests,
    CountsTokens[PiSession],
    MarksBranches,
    NamesSessionInHeaders[PiSession],
    RecordsSpending[PiSession],
    WritesNewSessions[PiSession],
    PiWriter,
):
    id_key = "id"
    parent_key = "parentId"
    branch_mark = re.compile(rb'"type"\s*:\s*"branch_summary|"fromId"\s*:')
    opening_mark = re.compile(rb'"type"\s*:\s*"(session"|model_change|thinking_level_change)|"role"\s*:\s*"system"')
    home: ClassVar[Home] = HOME
    checks = CHECKS

    def read(self, origin: Origin) -> PiSession:
        return PiReader(self, origin).session()

    def blocks(self, record: Record) -> list[Block]:
        if isinstance(message := record.get("message"), dict):
            role = ROLES.get(string(message.get("role")), "system")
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

    def owner(self, session: PiSession, row: Entry) -> str:
        return session.owner(row)

    def input_tokens(self, session: PiSession, row: Entry) -> float:
        return total(dig(session.record(row), "message", "usage"), *INPUT_TOKENS)

    def output_tokens(self, session: PiSession, row: Entry) -> float:
        return total(dig(session.record(row), "message", "usage"), "output")

    def spent(self, session: PiSession) -> str:
        return spending(blank_reply_tokens(session))

    def loader(self, session: PiSession) -> PiLoader:
        return PiLoader(session)

    def editor(self, session: PiSession) -> PiEditor:
        return PiEditor(session)

    def rescue(self, draft: Draft[PiSession]) -> NewSession:
        return new_session(draft)


def blank_reply_tokens(session: PiSession) -> float:
    usages = [dig(session.record(row), "message", "usage") for row in session.entries if row.kind == NOTICE]
    return sum(total(usage, *INPUT_TOKENS, "output") for usage in usages)


AGENT = Pi()
