"""The parts of Copilot CLI, put together."""

from __future__ import annotations

from ...adapter.abilities import WritesNewSessions
from ...adapter.agent import Agent
from ...adapter.rescue import Draft, NewSession
from ...core.blocks import Block, BlockKind, Role, as_json
from ...core.session import Origin
from ...values import JsonPath, Record, array, dig, string
from .authors import CopilotAuthors
from .detect import CopilotDetector
from .home import HOME
from .loader import CopilotLoader
from .reader import CopilotReader
from .requests import CopilotRequests
from .rescue import new_session
from .rules import CHECKS
from .session import CopilotSession
from .subagents import CopilotSubagents
from .writer import CopilotWriter


class Copilot(
    CopilotDetector,
    CopilotAuthors,
    CopilotSubagents,
    Agent[CopilotSession],
    CopilotRequests,
    WritesNewSessions[CopilotSession],
    CopilotWriter,
):
    home = HOME
    checks = CHECKS

    def read(self, origin: Origin) -> CopilotSession:
        return CopilotReader(self, origin).session()

    def blocks(self, record: Record) -> list[Block]:
        type_, data = record.get("type"), record.get("data")
        if type_ == "user.message":
            attached = enumerate(array(dig(data, "attachments")))
            media = [
                Block("media", "user", "", ("data", "attachments", at), string(dig(each, "type")))
                for at, each in attached
            ]
            return [*_text(record, "text", "user", "content"), *media]
        if type_ == "assistant.message":
            calls = [
                _call(call, ("data", "toolRequests", at)) for at, call in enumerate(array(dig(data, "toolRequests")))
            ]
            thinking = _text(record, "thinking", "assistant", "reasoningText")
            return [*thinking, *_text(record, "text", "assistant", "content"), *calls]
        if type_ == "tool.user_requested":
            return _text(record, "text", "user", "arguments", "command")
        if type_ == "tool.execution_complete":
            blocks = [*_outcome(record, "result", "content"), *_outcome(record, "error", "message")]
            return [block._replace(call=string(dig(data, "toolCallId"))) for block in blocks]
        return _text(record, "text", "system", "summaryContent")

    def loader(self, session: CopilotSession) -> CopilotLoader:
        return CopilotLoader(session)

    def rescue(self, draft: Draft[CopilotSession]) -> NewSession:
        return new_session(draft)


def _text(record: Record, kind: BlockKind, role: Role, *keys: str) -> list[Block]:
    """A value of the wrong type counts as its JSON, which is also what repair makes of it."""
    value = dig(record, "data", *keys)
    return [] if value is None else [Block(kind, role, as_json(value), ("data", *keys))]


def _outcome(record: Record, key: str, inner: str) -> list[Block]:
    keys = (key, inner) if isinstance(dig(record, "data", key), dict) else (key,)
    return _text(record, "result", "tool", *keys)


def _call(call: object, path: JsonPath) -> Block:
    name, id = string(dig(call, "name")), string(dig(call, "toolCallId"))
    return Block("call", "assistant", as_json(dig(call, "arguments")), path, name, id)


AGENT = Copilot()
