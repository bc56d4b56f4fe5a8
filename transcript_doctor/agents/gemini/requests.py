"""Gemini CLI's API, what it heals, and how it records a failed request."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...adapter.apis import GEMINI, Api
from ...adapter.requests import Defect, FailedRequest, SendsRequests
from ...core.entry import SYSTEM, Entry
from .session import GeminiSession


class GeminiRequests(SendsRequests[GeminiSession]):
    heals = frozenset({Defect.CALL_WITHOUT_RESULT})

    def api(self, session: GeminiSession, chain: Sequence[Entry]) -> Api:
        return GEMINI

    def failed_requests(self, session: GeminiSession, unanswered: Sequence[Entry]) -> Iterator[FailedRequest]:
        """Only the interactive client records an error. With `-p` it takes the prompt back and writes nothing else."""
        for row in unanswered:
            if row.kind == SYSTEM and session.record(row).get("type") == "error":
                yield FailedRequest(row.line, row.start, session.text(row))
