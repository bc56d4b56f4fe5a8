"""pi's rows as a rescue writes or changes them: plain messages, and marks in the place of blocks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from ...adapter.rescue import Draft, NewSession, as_line
from ...adapter.shrinking import ShrinksRecords
from ...adapter.writer import PlainMessage, WritesPlainText
from ...core.entry import REPLY
from ...values import Record, dig, string, timestamp
from .rescue import header_line, placed, title_line
from .session import PiSession

_COUNTS = ("input", "output", "cacheRead", "cacheWrite")


class PiWriter(WritesPlainText[PiSession], ShrinksRecords):
    token_counts = (("message", "usage"),)

    def plain_session(self, draft: Draft[PiSession], messages: Iterable[PlainMessage]) -> NewSession:
        return placed(draft, partial(plain_lines, draft, messages))


def plain_lines(draft: Draft[PiSession], messages: Iterable[PlainMessage], project: str, now: str) -> Iterator[bytes]:
    yield header_line(draft, 3, project, now)
    parent, of_replies = None, _reply_fields(draft.session)
    for number, message in enumerate(messages, 1):
        body = {"role": message.role, "content": [{"type": "text", "text": message.text}]}
        fields = body | (of_replies if message.role == "assistant" else {}) | {"timestamp": round(message.time * 1000)}
        row = {"type": "message", "id": f"{number:08x}", "parentId": parent, "timestamp": timestamp(message.time)}
        yield as_line(row | {"message": fields})
        parent = f"{number:08x}"
    yield title_line(draft, parent, now)


def _reply_fields(session: PiSession) -> Record:
    """The client goes on with the model of the last reply, and adds up the usage of all."""
    last = next((session.record(row) for row in reversed(session.entries) if row.kind == REPLY), {})
    model = {key: string(dig(last, "message", key)) or "unknown" for key in ("api", "provider", "model")}
    usage = {**dict.fromkeys((*_COUNTS, "totalTokens"), 0), "cost": dict.fromkeys((*_COUNTS, "total"), 0)}
    return {**model, "usage": usage, "stopReason": "stop"}
