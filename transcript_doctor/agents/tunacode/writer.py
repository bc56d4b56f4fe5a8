"""TunaCode's messages as a rescue writes or changes them: plain messages, and marks in the place of blocks."""

from __future__ import annotations

from collections.abc import Iterable

from ...adapter.rescue import Draft, NewSession
from ...adapter.shrinking import ShrinksRecords
from ...adapter.writer import PlainMessage, WritesPlainText
from ...values import Record
from .rescue import placed, summed_usage
from .session import TunaSession


class TunaWriter(WritesPlainText[TunaSession], ShrinksRecords):
    token_counts = (("usage",),)

    def plain_session(self, draft: Draft[TunaSession], messages: Iterable[PlainMessage]) -> NewSession:
        return placed(draft, list(map(_message, messages)))


def _message(message: PlainMessage) -> Record:
    record = {"role": message.role, "content": [{"type": "text", "text": message.text}]}
    return record if message.role == "user" else {**record, "stop_reason": "stop", "usage": summed_usage([])}
