"""Where Gemini CLI keeps the transcripts of a session's subagents."""

from __future__ import annotations

import os

from ...adapter.authorship import KeepsSubagentFiles
from ...storage.side_files import logs_in
from .session import GeminiSession


class GeminiSubagents(KeepsSubagentFiles[GeminiSession]):
    def subagent_files(self, session: GeminiSession) -> list[str]:
        return logs_in(os.path.dirname(os.path.abspath(session.path)), session.id)
