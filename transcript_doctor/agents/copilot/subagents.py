"""Copilot CLI writes its subagents' events into the session's own file."""

from __future__ import annotations

from ...adapter.authorship import InlinesSubagents
from ...values import Record, dig, string


class CopilotSubagents(InlinesSubagents):
    def subagent_of(self, record: Record) -> str:
        return string(record.get("agentId") or dig(record, "data", "parentToolCallId"))
