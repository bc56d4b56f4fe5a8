"""Who wrote what in Copilot CLI's events. It keeps most of its additions apart, in `transformedContent`."""

from __future__ import annotations

from ...adapter.authorship import TellsAuthors
from ...conversation.inserts import Inserts, all_by_client
from ...core.blocks import Block
from ...values import Record, dig, string

_INSERTS = Inserts(
    tags={
        "current_datetime": "environment",
        "reminder": "reminder",
        "system_reminder": "reminder",
        "system_notification": "notification",
        "skill-context": "skill",
    }
)
# How the `source` of a prompt begins if nobody typed it.
_SOURCES = {
    "skill": "skill",
    "agent-": "message from another agent",
    "instruction": "instructions",
    "system": "notification",
    "autopilot": "reminder",
}


class CopilotAuthors(TellsAuthors):
    def attributed(self, record: Record, blocks: list[Block]) -> list[Block]:
        if record.get("type") != "user.message":
            return blocks
        source = (
            "autopilot" if dig(record, "data", "isAutopilotContinuation") else string(dig(record, "data", "source"))
        )
        name = next((name for opening, name in _SOURCES.items() if source.startswith(opening)), "")
        return all_by_client(blocks, name) if name else _INSERTS.separated(blocks)
