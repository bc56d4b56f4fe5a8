"""What Qwen Code heals in a request, and how it records a failed one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...adapter.apis import ANY_API, Api
from ...adapter.requests import PAIRING, FailedRequest, SendsRequests
from ...core.entry import SYSTEM, Entry
from ...values import dig, mapping, string
from .session import QwenSession


class QwenRequests(SendsRequests[QwenSession]):
    heals = PAIRING

    def api(self, session: QwenSession, chain: Sequence[Entry]) -> Api:
        """It talks to the APIs of many vendors, and converts its rows for each."""
        return ANY_API

    def failed_requests(self, session: QwenSession, unanswered: Sequence[Entry]) -> Iterator[FailedRequest]:
        for row in unanswered:
            event = mapping(dig(session.record(row), "systemPayload", "uiEvent")) if row.kind == SYSTEM else {}
            if event.get("event.name") == "qwen-code.api_error":
                message, code = (
                    string(event.get("error_message") or event.get("error")),
                    string(event.get("error_type")),
                )
                yield FailedRequest(row.line, row.start, message, event.get("status_code"), code)
