"""Claude Code: `~/.claude/projects/<project>/<session id>.jsonl`."""

from __future__ import annotations

import re

from ...core.agent import Agent, Match
from ...core.blocks import Block, Role, content_blocks
from ...core.editor import Editor
from ...core.entry import NOTICE
from ...core.home import Remnant, Summary
from ...core.rescue import Draft, NewSession
from ...core.session import Origin
from ...storage.lines import read_rows
from ...storage.sample import Sample
from ...values import Record, dig, mapping, string, total
from ...words import spending
from . import content_rules, reader, rules, symptom_rules  # noqa: F401  (importing a rule declares it)
from .clients import AGENT, CONTENT
from .home import ClaudeHome
from .hook import ClaudeHook
from .loader import ClaudeLoader
from .session import ClaudeSession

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
_SPEAKERS = ("user", "assistant")
_INJECTED = ("<system-reminder>", "<local-command-", "<command-")


class ClaudeCode(Agent[ClaudeSession]):
    format = "claude-code"
    name = AGENT
    id_key = "uuid"
    parent_key = "parentUuid"
    opening = re.compile(rb'\{\s*"parentUuid"\s*:')
    home = ClaudeHome()
    hook = ClaudeHook()

    def match(self, record: Record) -> Match:
        type_ = string(record.get("type"))
        if type_ in reader.CHAINED:
            message = mapping(record.get("message"))
            # Other agents have the same links, but not this message.
            if "uuid" not in record or "parentUuid" not in record or message.get("parts") is not None:
                return Match.NONE
            is_own = message.get("content") is not None or type_ in ("progress", "attachment")
            return Match.SURE if is_own or "userType" in record else Match.WEAK
        if isinstance(record.get("messages"), list) and "session_total_usage" not in record:
            is_session = not record["messages"] or "session_id" in record
            return Match.WEAK if is_session and any(reader.session_record_spending(record)) else Match.NONE
        return Match.SURE if type_ in _METADATA and _METADATA[type_] in record else Match.NONE

    def is_row(self, record: Record) -> bool:
        return ("type" in record and "sessionId" in record and "uuid" not in record) or super().is_row(record)

    def recognise(self, sample: Sample, records: list[Record]) -> Match:
        if not records and sample.is_blank_log():  # the likeliest owner of an empty file
            return Match.WEAK
        return super().recognise(sample, records)

    def read(self, origin: Origin) -> ClaudeSession:
        return reader.Reader(self, origin).session()

    def blocks(self, record: Record) -> list[Block]:
        if record.get("subtype") == "local_command":
            return content_blocks(record.get("content"), "system", ("content",))
        is_own = any(record.get(key) for key in ("isMeta", "isCompactSummary", "isApiErrorMessage"))
        role: Role = "system" if is_own else "assistant" if record.get("type") == "assistant" else "user"
        return content_blocks(dig(record, *CONTENT), role, CONTENT)

    def session_id(self, record: Record) -> str:
        return string(record.get("sessionId"))

    def input_tokens(self, record: Record) -> float:
        return total(dig(record, "message", "usage"), *reader.INPUT_TOKENS)

    def messages_held(self, record: Record) -> float:
        return total(record, "messageCount") if record.get("subtype") == "turn_duration" else 0

    def spent(self, session: ClaudeSession) -> str:
        records = {row.reply or row.id: session.record(row) for row in session.entries if row.kind == NOTICE}
        usages = [dig(record, "message", "usage") for record in records.values()]
        replied = sum(total(usage, *reader.INPUT_TOKENS, "output_tokens") for usage in usages)
        return spending(max(session.tokens, replied), session.cost)

    def remnants(self, session: ClaudeSession) -> list[Remnant]:
        """A request blob holds a message as it was sent, among the reminders that the client adds."""
        return [
            Remnant(block.role, block.text, "request blob", line)
            for line, _, _, record, _ in read_rows(session.source, [], self.is_row)
            if record.get("type") == "api-request-blob" and (role := dig(record, "message", "role")) in _SPEAKERS
            for block in content_blocks(dig(record, *CONTENT), role, CONTENT)
            if block.is_speech and not block.text.lstrip().startswith(_INJECTED)
        ]

    def summarise(self, sample: Sample) -> Summary:
        from .summary import summarise

        return summarise(self, sample)

    def rescue(self, draft: Draft[ClaudeSession]) -> NewSession:
        from .rescue import new_session

        return new_session(draft)

    def loader(self, session: ClaudeSession) -> ClaudeLoader:
        return ClaudeLoader(session)

    def editor(self, session: ClaudeSession) -> Editor[ClaudeSession]:
        from .editor import ClaudeEditor

        return ClaudeEditor(session)
