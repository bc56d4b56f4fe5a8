"""What Gemini CLI loads: the messages that remain after it replays every edit that it can read."""

from __future__ import annotations

import re

from ...adapter.abilities import DestroysSessions, RecognisesTornMessages
from ...adapter.loader import Client, Loader, Resumed
from ...core.chains import Index
from ...core.entry import MESSAGES, Entry
from .log import replay
from .retention import is_cleaned_up
from .session import UNSENT, GeminiSession

DO_NOT_START = "do not start Gemini CLI in this project before it is mended, or it deletes this session"


class GeminiLoader(Loader[GeminiSession], DestroysSessions, RecognisesTornMessages):
    survives_bad_lines = True
    # Only a message begins with an id. The client's own notices are stored in the same form, but are never sent.
    message_mark = re.compile(
        rb'^\{\s*"id"\s*:(?!.{0,200}"type"\s*:\s*"(?:info|error|warning)")|"type"\s*:\s*"(?:user|gemini)"'
    )

    def resume(self, index: Index, clients: list[Client], as_written: bool) -> list[Resumed]:
        session = self.session
        rows = replay(session.legible, as_written=True) if as_written else session.conversation
        sent = [row for row in rows if row.kind in MESSAGES]
        unsent = [row for row in sent if row.flags & UNSENT]
        is_emptied = len(sent) == len(unsent) and any(map(is_resumable, session.conversation))
        if as_written and (is_emptied or (sent and not session.header_is_legible)):
            return [Resumed(client, failure="does not find the session") for client in clients]
        return [Resumed(client, sent, sent[-1] if sent else None, left_out=unsent) for client in clients]

    def last_tip(self, rows: list[Entry]) -> tuple[Entry | None, bool]:
        conversation = self.session.conversation
        return (conversation[-1] if conversation else None), True

    def danger(self, resumed: Resumed) -> str:
        is_doomed = resumed.failure and not self.session.is_subagent and is_cleaned_up(self.session.path)
        return DO_NOT_START if is_doomed else ""


def is_resumable(row: Entry) -> bool:
    return row.kind in MESSAGES and not row.flags & UNSENT
