"""Where Claude Code keeps the transcripts of a session's subagents."""

from __future__ import annotations

import os
from glob import escape, glob

from ...adapter.authorship import InlinesSubagents, KeepsSubagentFiles
from ...storage.side_files import side_records
from ...values import Record, string
from .session import ClaudeSession


class ClaudeSubagents(KeepsSubagentFiles[ClaudeSession], InlinesSubagents):
    def subagent_files(self, session: ClaudeSession) -> list[str]:
        """They lie in the session's side folder. Older releases put them beside the sessions of the project."""
        side_folder = escape(os.path.splitext(session.path)[0])
        beside = glob(os.path.join(os.path.dirname(side_folder), "agent-*.jsonl"))
        own = [path for path in beside if next(side_records(path), {}).get("sessionId") == session.id]
        return glob(os.path.join(side_folder, "subagents", "**", "agent-*.jsonl"), recursive=True) + own

    def subagent_of(self, record: Record) -> str:
        return string(record.get("agentId"))
