"""Codex's API, what it heals, and how it records a failed request."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...adapter.apis import OPENAI_RESPONSES, Api
from ...adapter.requests import PAIRING, Defect, FailedRequest, SendsRequests
from ...core.entry import REPLY, Entry
from .session import CodexSession
from .state import DEFAULT_PROVIDER

_LAST_USAGE = rb'"last_token_usage"\s*:\s*\{[^{}]*?"input_tokens"\s*:\s*(\d{1,12})'
_COUNT_DISTANCE = 1 << 18  # bytes


class CodexRequests(SendsRequests[CodexSession]):
    heals = PAIRING | {Defect.LONG_RESULT}
    has_one_error_per_turn = True

    def api(self, session: CodexSession, chain: Sequence[Entry]) -> Api | None:
        if session.surroundings.is_superseded:
            return None
        return OPENAI_RESPONSES if session.provider == DEFAULT_PROVIDER else OPENAI_RESPONSES.assumed()

    def request_tokens(self, session: CodexSession, reply: Entry) -> float:
        """The count is in an event between the reply and the next one, often behind the output of the reply's call."""
        following = session.entries_between(reply.end, reply.end + _COUNT_DISTANCE)
        end = next((row.start for row in following if row.kind == REPLY), reply.end + _COUNT_DISTANCE)
        found = re.search(_LAST_USAGE, session.source.read(reply.end, end)) if reply.start >= 0 else None
        return int(found[1]) if found else 0

    def failed_requests(self, session: CodexSession, unanswered: Sequence[Entry]) -> Sequence[FailedRequest]:
        """The errors are events, which have no entries."""
        return () if session.surroundings.is_superseded else session.failures
