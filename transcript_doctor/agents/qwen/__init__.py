"""Qwen Code: `~/.qwen/projects/<project>/chats/<session id>.jsonl`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ...core.agent import Agent, Match
from ...core.blocks import Block, Role
from ...core.genai_parts import part_blocks
from ...core.rescue import Draft, NewSession
from ...core.session import Origin
from ...storage.sample import Sample
from ...values import Record, array, dig, string, total
from .home import QwenHome, is_in_chats
from .rows import TYPES, is_typed_by_user

if TYPE_CHECKING:
    from .loader import QwenLoader
    from .session import QwenSession


class Qwen(Agent["QwenSession"]):
    format = "qwen"
    name = "Qwen Code"
    id_key = "uuid"
    parent_key = "parentUuid"
    opening = re.compile(rb'\{"uuid":"[^"]*","parentUuid":null,"sessionId":')
    home = QwenHome()

    def match(self, record: Record) -> Match:
        if "parentUuid" not in record or "uuid" not in record or record.get("type") not in TYPES:
            return Match.NONE
        is_own = isinstance(dig(record, "message", "parts"), list) or "systemPayload" in record
        return Match.SURE if is_own and "sessionId" in record else Match.NONE

    def is_row(self, record: Record) -> bool:
        return "uuid" in record and "parentUuid" in record

    def recognise(self, sample: Sample, records: list[Record]) -> Match:
        if not records and is_in_chats(sample.path) and sample.is_blank_log():
            return Match.SURE
        return super().recognise(sample, records)

    def read(self, origin: Origin) -> QwenSession:
        from . import rules  # noqa: F401  (importing a rule declares it)
        from .reader import QwenReader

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

    def input_tokens(self, record: Record) -> float:
        return total(record.get("usageMetadata"), "promptTokenCount")

    def loader(self, session: QwenSession) -> QwenLoader:
        from .loader import QwenLoader

        return QwenLoader(session)

    def rescue(self, draft: Draft[QwenSession]) -> NewSession:
        from .rescue import new_session

        return new_session(draft)
