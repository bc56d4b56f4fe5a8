"""What Copilot CLI loads: its events in the order of the file."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...adapter.abilities import RecognisesTornMessages
from ...adapter.loader import Client, Context, Loader, Resumed, pair_up
from ...core.chains import Chain, Index
from ...core.entry import ASIDE, BOUNDARY, HIDDEN, PROMPT, REPLY, RESULT, SENT, SUMMARY, Entry
from .session import COMPACTING, CopilotSession


class CopilotLoader(Loader[CopilotSession], RecognisesTornMessages):
    survives_bad_lines = True
    message_mark = re.compile(
        rb'"type"\s*:\s*"(?:user\.m|assistant\.m|tool\.execution_c|session\.compaction_c)'
        rb'|"(?:toolRequests|transformedContent|summaryContent)"\s*:'
    )

    def resume(self, index: Index, clients: list[Client], as_written: bool) -> list[Resumed]:
        session = self.session
        is_invalid = any(row and not row.flags & HIDDEN for *_, row in session.invalid)
        if as_written and (is_invalid or not session.header_is_legible):
            return [Resumed(client, failure="refuses the file as corrupted") for client in clients]
        sent = _sent(row for row in index.rows if not row.flags & ASIDE)
        callers = [row.id for row in sent if row.kind == REPLY and row.tools] if index.has_repeats else []
        failure = "sends the id of a tool call twice" if len(set(callers)) < len(callers) else ""
        called = {tool for row in sent if row.kind == REPLY for tool in row.tools}
        callless = [row for row in sent if row.kind == RESULT and row.tools[0] not in called]
        return [Resumed(client, sent, sent[-1] if sent else None, failure, left_out=callless) for client in clients]

    def context(self, chain: Chain, index: Index) -> Context:
        return pair_up(_sent(reversed(chain.rows())))


def _sent(rows: Iterable[Entry]) -> list[Entry]:
    """A summary replaces the replies and results before its compaction began. The prompts are still sent."""
    prompts: list[Entry] = []
    summary: list[Entry] = []
    recent: list[Entry] = []
    began: int | None = None
    for row in rows:
        if row.kind == SUMMARY:
            prompts += [each for each in recent[:began] if each.kind == PROMPT]
            summary, recent, began = [row], [] if began is None else recent[began:], None
        elif row.kind in SENT:
            recent.append(row)
        elif row.kind == BOUNDARY:
            prompts, summary, recent, began = [], [], [], None
        elif row.flags & COMPACTING:
            began = len(recent)
    return [*prompts, *summary, *recent]
