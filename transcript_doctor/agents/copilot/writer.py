"""Copilot CLI's events as a rescue writes or changes them: plain messages, and marks in the place of blocks."""

from __future__ import annotations

from collections.abc import Iterable

from ...adapter.rescue import Draft, NewSession
from ...adapter.shrinking import ShrinksRecords
from ...adapter.writer import PlainMessage, WritesPlainText
from ...core.blocks import Block
from ...values import Record, string, timestamp
from .rescue import placed
from .session import CopilotSession


class CopilotWriter(WritesPlainText[CopilotSession], ShrinksRecords):
    copies = (
        ("data", "transformedContent"),  # the client would send it in the place of the prompt
        ("data", "result", "detailedContent"),
        ("data", "result", "contents"),
        ("data", "result", "binaryResultsForLlm"),
    )

    def plain_session(self, draft: Draft[CopilotSession], messages: Iterable[PlainMessage]) -> NewSession:
        return placed(draft, map(_event, messages))

    def replace_block(self, record: Record, block: Block, text: str) -> None:
        """An attachment cannot be text, so its mark goes into the prompt."""
        data = record["data"]
        if block.kind == "media":
            del data["attachments"][block.path[-1]]
            data["content"] = f"{string(data.get('content'))}\n{text}"
        else:
            marks = string(data.get("content")).removeprefix(block.text) if block.role == "user" else ""
            super().replace_block(record, block, text + marks)


def _event(message: PlainMessage) -> Record:
    data = {"messageId": message.id, "content": message.text}
    return {"type": f"{message.role}.message", "data": data, "id": message.id, "timestamp": timestamp(message.time)}
