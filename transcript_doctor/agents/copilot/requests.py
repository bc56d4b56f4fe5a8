"""What Copilot CLI heals in a request, and how it records a failed one."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import takewhile

from ...adapter.apis import ANY_API, Api
from ...adapter.requests import PAIRING, Defect, FailedRequest, SendsRequests
from ...core.entry import ASIDE, SYSTEM, Entry, by_position
from ...values import dig, mapping, string, total
from .session import CopilotSession


class CopilotRequests(SendsRequests[CopilotSession]):
    heals = PAIRING | {Defect.RESULT_WITHOUT_ID}

    def api(self, session: CopilotSession, chain: Sequence[Entry]) -> Api:
        """It talks to the models of many vendors, mostly through GitHub's gateway, whose limits are not published."""
        return ANY_API

    def request_tokens(self, session: CopilotSession, reply: Entry) -> float:
        """The count is in an event of its own, among the bookkeeping on either side of the reply."""
        at = bisect_left(session.entries, reply.start, key=by_position)
        sides = (range(at - 1, -1, -1), range(at + 1, len(session.entries)))
        beside = (takewhile(lambda row: row.kind == SYSTEM, map(session.entries.__getitem__, side)) for side in sides)
        events = (session.record(row) for rows in beside for row in rows if not row.flags & ASIDE)
        return next(filter(None, (total(dig(event, "data", "usage"), "inputTokens") for event in events)), 0)

    def failed_requests(self, session: CopilotSession, unanswered: Sequence[Entry]) -> Iterator[FailedRequest]:
        for row in unanswered:
            if row.kind == SYSTEM and (event := session.record(row)).get("type") == "session.error":
                error = mapping(event.get("data"))
                message, code = string(error.get("message")), string(error.get("errorType"))
                yield FailedRequest(row.line, row.start, message, error.get("statusCode"), code)
