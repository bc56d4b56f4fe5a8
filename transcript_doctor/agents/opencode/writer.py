"""OpenCode's messages as a rescue writes or changes them: plain messages, and marks in the place of blocks."""

from __future__ import annotations

from collections.abc import Iterable

from ...adapter.rescue import Draft, NewSession
from ...adapter.shrinking import ShrinksRecords, put
from ...adapter.writer import PlainMessage, WritesPlainText
from ...core.blocks import Block
from ...values import Record, dig, value_at
from .content import CLEARED, note, parts_of
from .rescue import placed
from .session import OpenCodeSession


class OpenCodeWriter(WritesPlainText[OpenCodeSession], ShrinksRecords):
    token_counts = (("tokens",),)

    def plain_session(self, draft: Draft[OpenCodeSession], messages: Iterable[PlainMessage]) -> NewSession:
        return placed(draft, (_plain(message, draft.session.generation) for message in messages))

    def is_replaceable(self, record: Record, block: Block) -> bool:
        return block.text != CLEARED and block.path != ("native",)

    def replace_block(self, record: Record, block: Block, text: str) -> None:
        if block.kind == "media":
            put(record, block.path[:-1], note(text))
        elif block.path[-1] == "state":
            value_at(record, block.path)["output"] = text
        else:
            put(record, block.path, text)

    def remove_copies(self, record: Record) -> None:
        """A tool's `metadata` repeats its output for the screen."""
        for part in parts_of(record):
            if dig(part, "state", "status") == "completed":
                part["state"]["metadata"] = {}


def _plain(message: PlainMessage, generation: int) -> Record:
    """`Renewal` adds the other fields that a message must have."""
    record: Record = {"id": message.id, "time": {"created": round(message.time * 1000)}}
    record |= {"finish": "stop"} if message.role == "assistant" else {}
    parts = [{"type": "text", "text": message.text}]
    if generation == 1:
        return record | {"role": message.role, "parts": parts}
    return record | {"type": message.role} | ({"text": message.text} if message.role == "user" else {"content": parts})
