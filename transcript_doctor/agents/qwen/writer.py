"""Qwen Code's rows as a rescue writes or changes them: plain messages, and marks in the place of blocks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...adapter.genai_parts import replace_part
from ...adapter.rescue import Draft, NewSession
from ...adapter.shrinking import ShrinksRecords
from ...adapter.writer import PlainMessage, WritesPlainText
from ...core.blocks import Block
from ...values import Record, timestamp
from .rescue import placed
from .session import QwenSession


class QwenWriter(WritesPlainText[QwenSession], ShrinksRecords):
    copies = (("toolCallResult", "resultDisplay"), ("toolCallResult", "responseParts"))
    token_counts = (("usageMetadata",), ("systemPayload", "info", "newTokenCount"))

    def plain_session(self, draft: Draft[QwenSession], messages: Iterable[PlainMessage]) -> NewSession:
        return placed(draft, _records(draft.session, messages))

    def replace_block(self, record: Record, block: Block, text: str) -> None:
        replace_part(record, block, text)


def _records(session: QwenSession, messages: Iterable[PlainMessage]) -> Iterator[Record]:
    for message in messages:
        content = {"role": "user" if message.role == "user" else "model", "parts": [{"text": message.text}]}
        fields = {"uuid": message.id, "timestamp": timestamp(message.time), "type": message.role}
        yield {**fields, "version": session.writer, "message": content}
