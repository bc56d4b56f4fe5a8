"""The rows of a session that holds only plain messages, as `rescue --text-only` writes it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...adapter.rescue import Draft, NewSession, as_line
from ...adapter.writer import PlainMessage
from ...values import Record, timestamp
from .behaviours import NEWEST_RUN
from .rescue import closing_lines, placed
from .session import ClaudeSession


def plain_session(draft: Draft[ClaudeSession], messages: Iterable[PlainMessage]) -> NewSession:
    return placed(draft, _lines(draft, messages))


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
