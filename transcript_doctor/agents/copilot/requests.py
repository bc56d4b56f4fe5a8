"""What Copilot CLI heals in a request, and how it records a failed one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...adapter.apis import ANY_API, Api
from ...adapter.requests import PAIRING, Defect, FailedRequest, SendsRequests
from ...core.entry import SYSTEM, Entry
from ...values import mapping, string
from .session import CopilotSession


class CopilotRequests(SendsRequests[CopilotSession]):
    heals = PAIRING | {Defect.RESULT_WITHOUT_ID}

    def api(self, session: CopilotSession, chain: Sequence[Entry]) -> Api:
        """It talks to the models of many vendors, mostly through GitHub's gateway, whose limits are not published."""
        return ANY_API

    def failed_requests(self, session: CopilotSession, unanswered: Sequence[Entry]) -> Iterator[FailedRequest]:
        for row in unanswered:
            if row.kind == SYSTEM and (event := session.record(row)).get("type") == "session.error":
                error = mapping(event.get("data"))
                message, code = string(error.get("message")), string(error.get("errorType"))
                yield FailedRequest(row.line, row.start, message, error.get("statusCode"), code)
