"""Gemini CLI's records as a rescue writes or changes them: plain messages, and marks in the place of blocks."""

from __future__ import annotations

from collections.abc import Iterable

from ...adapter.genai_parts import replace_part
from ...adapter.rescue import Draft, NewSession
from ...adapter.shrinking import ShrinksRecords
from ...adapter.writer import PlainMessage, WritesPlainText
from ...core.blocks import Block
from ...values import Record, array, mapping, timestamp
from .rescue import placed
from .session import GeminiSession


class GeminiWriter(WritesPlainText[GeminiSession], ShrinksRecords):
    reserved_openings = ("/", "?", "<session_context>", "<hook_context>", "<state_snapshot>")
    token_counts = (("tokens",),)

    def plain_session(self, draft: Draft[GeminiSession], messages: Iterable[PlainMessage]) -> NewSession:
        return placed(draft, map(_record, messages))

    def replace_block(self, record: Record, block: Block, text: str) -> None:
        replace_part(record, block, text)

    def remove_copies(self, record: Record) -> None:
        for call in array(record.get("toolCalls")):
            mapping(call).pop("resultDisplay", None)


def _record(message: PlainMessage) -> Record:
    fields = {"id": message.id, "timestamp": timestamp(message.time)}
    if message.role == "user":
        return {**fields, "type": "user", "content": [{"text": message.text}]}
    return {**fields, "type": "gemini", "content": message.text}
