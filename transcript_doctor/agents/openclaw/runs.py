"""Attempts at a user turn, as the trajectory and the queue record them apart from the transcript."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from ...values import Record, dig, moment, string

CUT_AT = 32_768  # the trajectory cuts strings here
RETRY_PREFIX = re.compile(r"\A\[Retry [^\]\n]*\]\s*")

_OWN_TRIGGERS = ("heartbeat", "memory", "cron", "overflow")  # OpenClaw starts these runs itself.
# These runs may have the trigger "user" although a subagent, another session or a schedule wrote the prompt.
_ANNOUNCEMENT = "announce:"
_OWN_PROMPT = re.compile(r"\s*(?:\[[^\]\n]*\]\s*)?\[(?:Inter-session message\]|cron:)")  # perhaps after a time


class Run(NamedTuple):
    id: str
    prompts: list[str]  # as submitted, with any retry or queue prefix
    submitted: float
    ended: float
    queued_as: str = ""  # the idempotency key of a prompt that never left the queue

    @property
    def text(self) -> str:
        return RETRY_PREFIX.sub("", self.prompts[0]) if self.prompts else ""

    @property
    def is_typed(self) -> bool:
        """Whether a user wrote the prompt, as far as the run's id and text tell."""
        return not (self.id.startswith(_ANNOUNCEMENT) or _OWN_PROMPT.match(self.text))

    @property
    def source(self) -> str:
        return "queue" if self.queued_as else "trajectory"


def runs_in(trajectory: Iterable[Record], session: str) -> list[Run]:
    """The runs that submitted a user's prompt or ran out of models, in order."""
    events: dict[str, list[tuple[float, str, str]]] = {}
    own: set[str] = set()
    for record in trajectory:
        seconds, data = moment(record.get("ts")), record.get("data")
        if seconds is not None and record.get("sessionId", session) == session and string(record.get("runId")):
            exhausted = dig(data, "fallbackStepFinalOutcome") == "chain_exhausted"
            type_ = "exhausted" if exhausted else string(record.get("type"))
            prompt = string(dig(data, "prompt")) if type_ == "prompt.submitted" else ""
            events.setdefault(record["runId"], []).append((seconds, type_, prompt))
            if dig(data, "trigger") in _OWN_TRIGGERS:
                own.add(record["runId"])
    found = []
    for id, steps in events.items():
        telling = [seconds for seconds, type_, _ in steps if type_ in ("exhausted", "prompt.submitted")]
        if telling and id not in own:
            found.append(Run(id, [prompt for *_, prompt in steps if prompt], min(telling), max(steps)[0]))
    return sorted(found, key=lambda run: run.ended)
