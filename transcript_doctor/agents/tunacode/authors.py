"""Who wrote what in TunaCode's messages. Early releases steer the model with prompts of their own."""

from __future__ import annotations

from ...adapter.authorship import TellsAuthors
from ...conversation.inserts import Inserts, all_by_client
from ...core.blocks import Block
from ...values import Record, dig, value_at

_INSERTS = Inserts(
    openings={
        r"Response appears [^\n]* or incomplete\. Let's troubleshoot.*": "reminder",
        r"ALERT: No tools executed for \d+ iterations\..*": "reminder",
        r"I need clarification to continue\.\n\nOriginal request: .*": "reminder",
        r"I've reached the iteration limit \(\d+\)\.\n\nProgress summary:.*": "reminder",
        r"Tool '[^'\n]*' execution cancelled before running\.\n(?:User guidance:|User cancelled.*)": "interruption",
    },
    endings={r"Do not assume the operation succeeded": "interruption"},
)


class TunaAuthors(TellsAuthors):
    def attributed(self, record: Record, blocks: list[Block]) -> list[Block]:
        parts = []
        for block in blocks:
            is_retry = dig(value_at(record, block.path), "part_kind") == "retry-prompt"
            parts += all_by_client([block], "error") if is_retry else [block]
        return _INSERTS.separated(parts)
