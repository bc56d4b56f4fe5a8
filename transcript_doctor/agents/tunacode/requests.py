"""How TunaCode records a failed request."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...adapter.apis import ANY_API, Api
from ...adapter.requests import FailedRequest, SendsRequests
from ...core.entry import ERROR, Entry
from ...values import string, total
from .session import TunaSession


class TunaRequests(SendsRequests[TunaSession]):
    def api(self, session: TunaSession, chain: Sequence[Entry]) -> Api:
        return ANY_API

    def request_tokens(self, session: TunaSession, reply: Entry) -> float:
        return total(session.record(reply).get("usage"), "input", "cache_read", "cache_write")

    def failed_requests(self, session: TunaSession, unanswered: Sequence[Entry]) -> Iterator[FailedRequest]:
        for row in unanswered:
            if row.kind == ERROR:
                yield FailedRequest(row.line, row.start, string(session.record(row).get("error_message")))
