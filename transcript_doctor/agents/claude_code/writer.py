"""Claude Code's rows as a rescue writes or changes them: plain messages, and marks in the place of blocks."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ...adapter.shrinking import ShrinksRecords
from ...adapter.writer import PlainMessage, WritesPlainText
from ...core.blocks import Block
from ...values import Record
from .session import ClaudeSession

if TYPE_CHECKING:
    from ...adapter.rescue import Draft, NewSession


class ClaudeWriter(WritesPlainText[ClaudeSession], ShrinksRecords):
    reserved_openings = ("<command-", "<local-command-", "[Request interrupted by user")
    copies = (("toolUseResult",),)
    token_counts = (("message", "usage"),)

    def plain_session(self, draft: Draft[ClaudeSession], messages: Iterable[PlainMessage]) -> NewSession:
        from .plain_rows import plain_session  # Every scan loads this class, and only a rescue writes rows.

        return plain_session(draft, messages)

    def is_replaceable(self, record: Record, block: Block) -> bool:
        """The result of a tool that the server ran lies in the reply, and must keep its shape."""
        return not (record.get("type") == "assistant" and block.role == "tool")
