"""A session's next request, and its last failed ones. No row is read for a session that ends in a reply."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from ...adapter.apis import Api
from ...adapter.requests import Defect, FailedRequest, SendsRequests
from ...analysis.loss import Analysis
from ...core.entry import COMMAND, PROMPT, REPLY, RESULT, SUMMARY, Entry
from .causes import Cause, cause_of


class Refusal(NamedTuple):
    """A failed request for which the session may be to blame."""

    failure: FailedRequest
    cause: Cause


class Request:
    """Several rules need this view of a session, so they share one through `analysis.once(Request)`."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.session = analysis.session
        agent = self.session.agent
        self.sender = agent if isinstance(agent, SendsRequests) else None
        self.heals = self.sender.heals if self.sender else frozenset[Defect]()
        self.rows = analysis.history.rows  # what a flawless client would send
        # The failed requests that no answer has followed, oldest first. One that the client retried counts once.
        attempts = self._failed_attempts()
        self.failures = [failures[-1] for failures in attempts]
        self.refusals = [refusal for failures in attempts if (refusal := _last_refusal_among(failures))]

    @cached_property
    def api(self) -> Api | None:
        return self.sender.api(self.session, self.analysis.history.chain) if self.sender else None

    @cached_property
    def untried(self) -> list[Entry]:
        """The rows that were never part of an accepted request: the model's last answer, and all after it."""
        return never_accepted(self.rows)

    def suspects(self, refusal: FailedRequest | None) -> Sequence[Entry]:
        """The rows to check against the limits. Rows that the API has accepted are checked only after a refusal."""
        if refusal:
            return self.rows
        if self.rows and self.rows[-1].kind == REPLY and not self.rows[-1].tools:  # as most sessions end
            return ()
        return self.untried

    def last_refusal(self, *causes: Cause) -> FailedRequest | None:
        for failure, cause in reversed(self.refusals):
            if cause in causes:
                return failure
        return None

    def _failed_attempts(self) -> list[list[FailedRequest]]:
        """The errors since the last answer, in one list for each request."""
        chain, entries = self.analysis.history.chain, self.session.entries
        if self.sender and self.sender.has_one_error_per_turn:
            return [[failure] for failure in self.sender.failed_requests(self.session, ())]
        if not self.sender or not entries or entries[-1].kind == REPLY:
            return []
        unanswered = list(takewhile(lambda row: row.kind not in (REPLY, SUMMARY), reversed(chain)))[::-1]
        answered_at = chain[-len(unanswered) - 1].start if len(unanswered) < len(chain) else None
        # Some clients take a failed prompt out of the chain, so the prompts are looked for in the whole file.
        later = takewhile(lambda row: row.start != answered_at, reversed(entries))
        if not (requests := sorted(row.start for row in later if row.kind in (PROMPT, RESULT, COMMAND))):
            return []
        by_request: dict[int, list[FailedRequest]] = {}
        for failure in self.sender.failed_requests(self.session, unanswered):
            by_request.setdefault(bisect_right(requests, failure.start), []).append(failure)
        return list(by_request.values())


def _last_refusal_among(failures: list[FailedRequest]) -> Refusal | None:
    return next((Refusal(failure, cause) for failure in reversed(failures) if (cause := cause_of(failure))), None)


def never_accepted(rows: list[Entry]) -> list[Entry]:
    """The rows from the model's last answer on. An answer may be several rows."""
    at = len(rows)
    while at and rows[at - 1].kind != REPLY:
        at -= 1
    while at and rows[at - 1].kind == REPLY:
        at -= 1
    return rows[at:]
