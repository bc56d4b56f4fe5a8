"""What Codex sends when it resumes a thread, and when it refuses to."""

from __future__ import annotations

import re
from functools import cached_property

from ...adapter.abilities import RecognisesTornMessages
from ...adapter.loader import Client, Loader, Resumed
from ...core.chains import Index
from ...core.entry import BOUNDARY, FRESH, HIDDEN, PROMPT, SENT, SUMMARY, Entry
from ...storage import salvage
from ...storage.source import BLOCK
from .session import KEPT, CodexSession

_APPLIED_SETTINGS = b'"thread_settings_applied"'


class CodexLoader(Loader[CodexSession], RecognisesTornMessages):
    survives_bad_lines = True
    # An item for the model other than instructions, or an event that shows a message in the history view.
    message_mark = re.compile(
        rb'"type"\s*:\s*"(?:response_item"(?!.{0,200}"role"\s*:\s*"(?:developer|system)")|compacted"|output_text"'
        rb'|user_message"|agent_message"|UserMessage"|AgentMessage")'
    )

    def resume(self, index: Index, clients: list[Client], as_written: bool) -> list[Resumed]:
        if as_written and self._is_refused:
            return [Resumed(client, failure="refuses to resume") for client in clients]
        if as_written and self.session.surroundings.index_is_behind:
            return [Resumed(client, failure="resumes an earlier segment instead") for client in clients]
        rows = [row for row in index.rows if not row.flags & HIDDEN] if as_written else index.rows
        sent = self._replay(rows)
        return [Resumed(client, sent, rows[-1] if rows else None) for client in clients]

    def _replay(self, rows: list[Entry]) -> list[Entry]:
        """Apply the rollbacks and the last compaction to the rows.

        The entries' parent links cannot be used for this, because a rollback counts only the prompts that Codex could
        read.
        """
        history: list[Entry] = []
        prompts: list[int] = []  # their places in `history`
        for row in rows:
            if turns := self.session.rollbacks.get(row):
                del history[prompts[-turns:][0] if prompts else len(history) :]
                del prompts[-turns:]
            elif row.kind == PROMPT and not row.flags & KEPT:
                prompts.append(len(history))
            history.append(row)
        starts = (at for at in reversed(range(len(history))) if _is_compaction(history[at]))
        return [row for row in history[next(starts, 0) :] if row.kind in SENT]

    @cached_property
    def _is_refused(self) -> bool:
        session, around = self.session, self.session.surroundings
        return bool(
            session.source.has_bom()
            or session.header_problem
            or any(bad.start <= session.header.start and bad.kind != salvage.UNCHECKED for bad in session.bad_lines)
            or fails_on_invalid_utf8(session)
            or session.unnumbered_last_row()
            or session.ancestry.is_refused
            or (session.ancestry.missing and around.home)
            or around.index_is_dead
            or around.unknown_provider
        )


def fails_on_invalid_utf8(session: CodexSession) -> bool:
    """Whether invalid UTF-8 makes Codex refuse the whole file.

    Codex decodes a legacy file as one text. A paginated thread only fails to get into the index, and Codex needs the
    index only to restore the settings that an event applied.
    """
    if session.is_paginated and session.surroundings.indexed:
        return False
    damaged = (session.source.read(bad.start, bad.end) for bad in session.bad_lines if bad.kind != salvage.UNCHECKED)
    if all(salvage.as_valid_utf8(raw) == raw for raw in damaged):
        return False
    starts = range(0, session.source.size, BLOCK)
    overlapping = (session.source.read(start, start + BLOCK + len(_APPLIED_SETTINGS)) for start in starts)
    return not session.is_paginated or any(_APPLIED_SETTINGS in block for block in overlapping)


def _is_compaction(row: Entry) -> bool:
    return bool(row.flags & FRESH) and row.kind in (BOUNDARY, SUMMARY)
