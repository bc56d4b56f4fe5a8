"""Codex's API, what it heals, and how it records a failed request."""

from __future__ import annotations

from collections.abc import Sequence

from ...adapter.apis import OPENAI_RESPONSES, Api
from ...adapter.requests import PAIRING, Defect, FailedRequest, SendsRequests
from ...core.entry import Entry
from .session import CodexSession
from .state import DEFAULT_PROVIDER


class CodexRequests(SendsRequests[CodexSession]):
    heals = PAIRING | {Defect.LONG_RESULT}

    def api(self, session: CodexSession, chain: Sequence[Entry]) -> Api | None:
        if session.surroundings.is_superseded:
            return None
        return OPENAI_RESPONSES if session.provider == DEFAULT_PROVIDER else OPENAI_RESPONSES.assumed()

    def failed_requests(self, session: CodexSession, unanswered: Sequence[Entry]) -> Sequence[FailedRequest]:
        """The errors are events, which have no entries."""
        return () if session.surroundings.is_superseded else session.failures
