"""The parts of Qwen Code, put together."""

from __future__ import annotations

from ...adapter.abilities import CountsTokens, NamesSessionInRows, WritesNewSessions
from ...adapter.agent import Agent
from ...adapter.genai_parts import part_blocks
from ...adapter.rescue import Draft, NewSession
from ...core.blocks import Block, Role
from ...core.entry import Entry
from ...core.session import Origin
from ...values import Record, array, dig, string, total
from .authors import QwenAuthors
from .detect import QwenDetector
from .home import HOME
from .loader import QwenLoader
from .reader import QwenReader
from .requests import QwenRequests
from .rescue import new_session
from .rows import is_typed_by_user
from .rules import CHECKS
from .session import QwenSession
from .subagents import QwenSubagents
from .writer import QwenWriter


class Qwen(
    QwenDetector,
    QwenAuthors,
    QwenSubagents,
    Agent[QwenSession],
    QwenRequests,
    NamesSessionInRows,
    CountsTokens[QwenSession],
    WritesNewSessions[QwenSession],
    QwenWriter,
):
    id_key = "uuid"
    parent_key = "parentUuid"
    home = HOME
    checks = CHECKS

    def read(self, origin: Origin) -> QwenSession:
        return QwenReader(self, origin).session()

    def blocks(self, record: Record) -> list[Block]:
        if record.get("type") != "system":
            is_reply = record.get("type") == "assistant"
            role: Role = "assistant" if is_reply else "user" if is_typed_by_user(record) else "system"
            return part_blocks(dig(record, "message", "parts"), role, ("message", "parts"))
        path = ("systemPayload", "compressedHistory")
        kept = enumerate(array(dig(record, *path)))
        return [block for at, turn in kept for block in part_blocks(dig(turn, "parts"), "system", (*path, at, "parts"))]

    def session_id(self, record: Record) -> str:
        return string(record.get("sessionId"))

    def input_tokens(self, session: QwenSession, row: Entry) -> float:
        return session.input_tokens(row)

    def output_tokens(self, session: QwenSession, row: Entry) -> float:
        return total(session.record(row).get("usageMetadata"), "candidatesTokenCount")

    def loader(self, session: QwenSession) -> QwenLoader:
        return QwenLoader(session)

    def rescue(self, draft: Draft[QwenSession]) -> NewSession:
        return new_session(draft)


AGENT = Qwen()
