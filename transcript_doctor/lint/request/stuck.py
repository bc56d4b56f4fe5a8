"""A session whose last requests all failed, whether or not a rule knows what in it is to blame."""

from __future__ import annotations

from typing import NamedTuple

from ...adapter.apis import MIB
from ...adapter.requests import FailedRequest
from ...analysis.loss import Analysis
from ...conversation.size import resumed_tokens
from ...core.entry import PROMPT, Entry
from ...core.session import Session
from ...errors import DoctorError
from ...storage import backups
from ...storage.status import link_target
from .causes import Cause
from .sizes import request_bytes
from .view import Request

# Connections break for many reasons. The size of the request is blamed only from one of these sizes on.
HUGE_TOKENS = 200_000
HUGE_BYTES = 10 * MIB


class Stuck(NamedTuple):
    cause: Cause  # of the last failure
    failures: list[FailedRequest]  # oldest first
    first_turn: Entry | None  # the prompt of the first turn that failed
    named_turn: Entry | None  # the prompt of the turn that the server's complaint points to

    def in_words(self) -> str:
        requests = f"the last {len(self.failures):,} requests"
        if self.cause == Cause.SIZE:
            return f"the API refused {requests} as too large"
        if self.cause == Cause.DROPPED:
            return f"{requests} broke off, probably because the session is too large to send"
        if self.cause == Cause.POLICY:
            return f"a content filter blocked {requests}, and each new request holds the same history"
        if self.cause == Cause.MODEL:
            return f"the API refused the model's name in {requests}; resume with `--model` and a name that it serves"
        where = f", and points to the turn on line {self.named_turn.line}" if self.named_turn else ""
        return f"the API refused {requests}{where}"


def stuck_on(analysis: Analysis) -> Stuck | None:
    """None after a single failure, since clients recover from some by themselves. Ask with `analysis.once`."""
    request = analysis.once(Request)
    refusals = request.refusals
    if len(refusals) > 1 and any(cause == Cause.DROPPED for _, cause in refusals) and not _is_huge(request):
        refusals = [refusal for refusal in refusals if refusal.cause != Cause.DROPPED]
    if len(refusals) < 2 or not request.sender or was_repaired_since(request.session, refusals[-1].failure):
        return None
    first, last = refusals[0].failure, refusals[-1]
    named = request.sender.row_named_in(last.failure.message, request.rows)
    named_turn = _prompt_at(request, named.start) if named else None
    return Stuck(last.cause, [failure for failure, _ in refusals], _prompt_at(request, first.start), named_turn)


def _is_huge(request: Request) -> bool:
    return resumed_tokens(request.analysis) >= HUGE_TOKENS or request_bytes(request.session, request.rows) >= HUGE_BYTES


def _prompt_at(request: Request, offset: int) -> Entry | None:
    return next((row for row in reversed(request.rows) if row.kind == PROMPT and row.start <= offset), None)


def was_repaired_since(session: Session, failure: FailedRequest) -> bool:
    """A failure from before a repair says nothing of the session as it is now."""
    try:
        return failure.start < backups.last_repair(link_target(session.path), session.source).repaired.size
    except (DoctorError, OSError):
        return False
