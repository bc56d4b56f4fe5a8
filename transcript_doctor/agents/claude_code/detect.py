"""How the files of Claude Code are recognised."""

from __future__ import annotations

import os

from ...adapter.detector import Detector, Match
from ...adapter.versions import HasVersions
from ...patterns import lazy_pattern
from ...storage.sample import Sample
from ...system.paths import parse
from ...values import UUID_PATTERN, Record, mapping, string, total
from .behaviours import NEWEST_RUN
from .clients import AGENT

# Metadata rows that only Claude Code writes, each with a key that it always has.
_METADATA = {
    "summary": "leafUuid",
    "file-history-snapshot": "messageId",
    **dict.fromkeys(
        ("last-prompt", "custom-title", "ai-title", "queue-operation", "permission-mode", "mode", "agent-name"),
        "sessionId",
    ),
    "cost-state": "modelUsage",
}

CHAINED = frozenset({"user", "assistant", "system", "attachment", "progress"})
INPUT_TOKENS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_RECORD_TOKENS = (*INPUT_TOKENS, "output_tokens", "prompt_tokens", "completion_tokens")
_RECORD_TOTALS = ("total_tokens", "totalTokens", "token_count", "tokens")


class ClaudeDetector(Detector, HasVersions):
    format = "claude-code"
    name = AGENT
    opening = lazy_pattern(rb'\{\s*"parentUuid"\s*:')
    newest_release = NEWEST_RUN

    def match(self, record: Record) -> Match:
        type_ = string(record.get("type"))
        if type_ in CHAINED:
            message = mapping(record.get("message"))
            # Other agents use the same keys for their links, but give the message another shape.
            if "uuid" not in record or "parentUuid" not in record or message.get("parts") is not None:
                return Match.NONE
            is_own = message.get("content") is not None or type_ in ("progress", "attachment")
            return Match.SURE if is_own or "userType" in record else Match.WEAK
        if isinstance(record.get("messages"), list) and "session_total_usage" not in record:
            is_session = not record["messages"] or "session_id" in record
            return Match.WEAK if is_session and any(session_record_spending(record)) else Match.NONE
        return Match.SURE if type_ in _METADATA and _METADATA[type_] in record else Match.NONE

    def is_row(self, record: Record) -> bool:
        return ("type" in record and "sessionId" in record and "uuid" not in record) or super().is_row(record)

    def recognise(self, sample: Sample, records: list[Record]) -> Match:
        if not records and sample.is_blank_log():  # An empty file is most likely Claude Code's.
            return Match.WEAK
        # A wiped file is reported as an error, so its name or its folder must show that it is a session.
        if not records and _is_placed_as_session(sample.path) and sample.is_blank_or_wiped_log():
            return Match.WEAK
        return super().recognise(sample, records)


def _is_placed_as_session(path: str) -> bool:
    place = parse(os.path.abspath(path))
    is_named_as_one = UUID_PATTERN.search(place.name) or place.match("subagents/agent-*")
    return bool(is_named_as_one) or place.match(".claude/projects/*/*") or ".sessions" in place.parts


def session_record_spending(record: Record) -> tuple[float, float]:
    """Tokens and cost in a record that holds a whole session."""
    places = (record, record.get("usage"))
    tokens = max(total(place, *_RECORD_TOKENS) or total(place, *_RECORD_TOTALS) for place in places)
    return tokens, max(total(place, key) for place in places for key in ("cost", "cost_usd", "total_cost_usd"))


DETECTOR = ClaudeDetector()
