"""Claude Code's rows as a rescue writes or changes them: plain messages, and marks in the place of blocks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...adapter.rescue import Draft, NewSession, as_line
from ...adapter.shrinking import ShrinksRecords
from ...adapter.writer import PlainMessage, WritesPlainText
from ...core.blocks import Block
from ...values import Record, timestamp
from .behaviours import NEWEST_RUN
from .rescue import closing_lines, placed
from .session import ClaudeSession


class ClaudeWriter(WritesPlainText[ClaudeSession], ShrinksRecords):
    reserved_openings = ("<command-", "<local-command-", "[Request interrupted by user")
    copies = (("toolUseResult",),)
    token_counts = (("message", "usage"),)

    def plain_session(self, draft: Draft[ClaudeSession], messages: Iterable[PlainMessage]) -> NewSession:
        return placed(draft, _lines(draft, messages))

    def is_replaceable(self, record: Record, block: Block) -> bool:
        """The result of a tool that the server ran lies in the reply, and must keep its shape."""
        return not (record.get("type") == "assistant" and block.role == "tool")


def _lines(draft: Draft[ClaudeSession], messages: Iterable[PlainMessage]) -> Iterator[bytes]:
    common = {"userType": "external", "entrypoint": "cli", "sessionId": draft.id}
    common |= {"cwd": draft.project or draft.session.project, "version": draft.session.writer or NEWEST_RUN}
    parent, prompt = None, ""
    for message in messages:
        row = {"parentUuid": parent, "isSidechain": False, "type": message.role, "message": _message(message)}
        yield as_line(row | {"uuid": message.id, "timestamp": timestamp(message.time)} | common)
        parent, prompt = message.id, message.text if message.role == "user" else prompt
    yield from closing_lines(draft, parent or "", prompt)


def _message(message: PlainMessage) -> Record:
    """A reply names no model, so that the client takes the one in its settings."""
    if message.role == "user":
        return {"role": "user", "content": message.text}
    return {
        "id": f"msg_{message.id.replace('-', '')}",
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": message.text}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 0, "output_tokens": 0},
    }
