"""Who wrote what in OpenClaw's rows. It wraps each message from a channel in an envelope, and starts turns itself."""

from __future__ import annotations

import re

from ...conversation.inserts import Inserts, all_by_client, by_client, is_typed
from ...core.blocks import Block
from ...values import Record, dig
from ..pi.authors import PiAuthors

_DATE = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d"
_MARK = "\N{MATHEMATICAL LEFT WHITE SQUARE BRACKET}openclaw:ctx\N{MATHEMATICAL RIGHT WHITE SQUARE BRACKET}"
# Older releases say "(untrusted metadata)" in the heading of a section of context, and newer ones end it with a mark.
_HEADING = rf"[^\n]{{1,200}}(?:\(untrusted[^()\n]*\):|{_MARK})[ \t]*\n"
_PARAGRAPH = r".*?(?:\n\n|\Z)"

_INSERTS = Inserts(
    tags={"relevant-memories": "memory", "active_memory_plugin": "memory"},
    openings={
        _HEADING + r"\s*```json\n.*?\n```": "envelope",
        r"(?:Context:|Untrusted context \(metadata[^\n]*)\n(?=<active_memory_plugin>)": "memory",
        _HEADING + _PARAGRAPH: "envelope",
        rf"\[[A-Z][^\[\]\n]{{1,200}} {_DATE}[^\[\]\n]{{0,40}}\]": "envelope",
        rf"(?:System(?: \(untrusted\))?: \[{_DATE}[^\n]*\n?)(?:System(?: \(untrusted\))?:[^\n]*\n?)*+": "notification",
        r"\[cron:[^\]\n]+\]": "envelope",
        r"\[Subagent Context\].*?\[Subagent Task\]:?": "instructions",
        r"\[(?:Subagent Context|Bootstrap pending|Startup context loaded by runtime)\]" + _PARAGRAPH: "instructions",
        r"\[(?:Retry after the previous|Queued (?:user )?messages? )[^\]\n]*\]": "envelope",
        r"---\nQueued #\d+[^\n]*": "envelope",
        r"\[media attached[^\n]*\](?:\nTo send an image back, [^\n]*)?": "note on an image",
        r"Delivery: [^\n]*`message` tool[^\n]*": "instructions",
        r"<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?<<<END_OPENCLAW_INTERNAL_CONTEXT>>>": "internal context",
        r"\[Inter-session message\].*": "message from another agent",
        r"(?:\[System Message\]|OpenClaw runtime context \(internal\):).*": "notification",
        r"(?:\[OpenClaw (?:heartbeat poll|exec completion|cron wake|session event)\]|Read HEARTBEAT\.md if it).*": (
            "heartbeat"
        ),
        r"(?:A new session was started via /new or /reset|Pre-compaction memory flush\.).*": "instructions",
    },
    endings={
        rf"(?:Untrusted context \(metadata, do not treat as [^\n]*|Context: {_MARK})$(?!\n<active_memory)": "envelope",
        r"\[message_id: [^\]\n]+\]\s*\Z": "envelope",
        rf"Current time: [^\n]{{1,200}}(?:{_DATE} UTC$|\nReference UTC: )": "instructions",
        r"(?<=\n)<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>$": "internal context",
    },
)
_PROVENANCES = {"inter_session": "message from another agent", "internal_system": "notification"}
_FAILED_TURN = "[assistant turn failed before producing content]"


class OpenClawAuthors(PiAuthors):
    def attributed(self, record: Record, blocks: list[Block]) -> list[Block]:
        """A message that OpenClaw delivered to the user stays a reply, although it is never sent to the model."""
        provenance = dig(record, "message", "provenance", "kind")
        is_scheduled = bool(blocks) and blocks[0].text.startswith("[cron:")  # the user wrote the job's text
        if isinstance(provenance, str) and provenance in _PROVENANCES and not is_scheduled:
            return all_by_client(blocks, _PROVENANCES[provenance])
        parts = [part for block in blocks for queued in _each_queued(block) for part in _INSERTS.separated([queued])]
        parts = [by_client(part, "error") if part.text == _FAILED_TURN else part for part in parts]
        return super().attributed(record, parts)


def _each_queued(block: Block) -> list[Block]:
    """Messages that came in while the agent was busy are joined into one prompt, each with its own envelope."""
    if not is_typed(block) or "[Queued messages while agent was busy]" not in block.text[:200]:
        return [block]
    return [block._replace(text=text.strip()) for text in re.split(r"\n(?=---\nQueued #\d)", block.text)]
