"""The parts of Claude Code, put together. The large parts that a scan does not use are imported when called."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...adapter.abilities import (
    CountsMessages,
    CountsTokens,
    NamesSessionInRows,
    RecordsSpending,
    RepeatsMessages,
    WritesNewSessions,
)
from ...adapter.agent import Agent
from ...adapter.authorship import QueuesPrompts, SummarisesSample
from ...adapter.editor import Editor
from ...adapter.home import Remnant, Summary
from ...core.blocks import Block, Role, content_blocks
from ...core.entry import NOTICE, Entry
from ...core.session import Origin
from ...storage.sample import Sample
from ...values import Record, dig, string, total
from ...words import spending
from . import reader
from .authors import ClaudeAuthors
from .clients import CONTENT
from .detect import INPUT_TOKENS, ClaudeDetector
from .editor import ClaudeEditor
from .home import HOME
from .loader import ClaudeLoader
from .queue import only_in_queue
from .remnants import copies_of_messages
from .requests import ClaudeRequests
from .rules import CHECKS
from .session import ClaudeSession
from .subagents import ClaudeSubagents
from .writer import ClaudeWriter

if TYPE_CHECKING:
    from ...adapter.rescue import Draft, NewSession


class ClaudeCode(
    ClaudeDetector,
    ClaudeAuthors,
    ClaudeSubagents,
    QueuesPrompts[ClaudeSession],
    SummarisesSample,
    Agent[ClaudeSession],
    ClaudeRequests,
    NamesSessionInRows,
    CountsTokens[ClaudeSession],
    CountsMessages,
    RecordsSpending[ClaudeSession],
    RepeatsMessages[ClaudeSession],
    WritesNewSessions[ClaudeSession],
    ClaudeWriter,
):
    id_key = "uuid"
    parent_key = "parentUuid"
    home = HOME
    checks = CHECKS

    def read(self, origin: Origin) -> ClaudeSession:
        return reader.Reader(self, origin).session()

    def blocks(self, record: Record) -> list[Block]:
        if record.get("subtype") == "local_command":
            return content_blocks(record.get("content"), "system", ("content",))
        is_own = record.get("isMeta") or record.get("isCompactSummary") or record.get("isApiErrorMessage")
        role: Role = "system" if is_own else "assistant" if record.get("type") == "assistant" else "user"
        return content_blocks(dig(record, *CONTENT), role, CONTENT)

    def session_id(self, record: Record) -> str:
        return string(record.get("sessionId"))

    def input_tokens(self, session: ClaudeSession, row: Entry) -> float:
        return total(dig(session.record(row), "message", "usage"), *INPUT_TOKENS)

    def output_tokens(self, session: ClaudeSession, row: Entry) -> float:
        return total(dig(session.record(row), "message", "usage"), "output_tokens")

    def messages_held(self, record: Record) -> float:
        return total(record, "messageCount") if record.get("subtype") == "turn_duration" else 0

    def spent(self, session: ClaudeSession) -> str:
        records = {row.reply or row.id: session.record(row) for row in session.entries if row.kind == NOTICE}
        usages = [dig(record, "message", "usage") for record in records.values()]
        replied = sum(total(usage, *INPUT_TOKENS, "output_tokens") for usage in usages)
        return spending(max(session.tokens, replied), session.cost)

    def remnants(self, session: ClaudeSession) -> list[Remnant]:
        return list(copies_of_messages(session))

    def queued_prompts(self, session: ClaudeSession) -> list[Entry]:
        return only_in_queue(session)

    def summarise(self, sample: Sample) -> Summary:
        from .summary import summarise

        return summarise(self, sample)

    def rescue(self, draft: Draft[ClaudeSession]) -> NewSession:
        from .rescue import new_session

        return new_session(draft)

    def loader(self, session: ClaudeSession) -> ClaudeLoader:
        return ClaudeLoader(session)

    def editor(self, session: ClaudeSession) -> Editor[ClaudeSession]:
        return ClaudeEditor(session)


AGENT = ClaudeCode()
