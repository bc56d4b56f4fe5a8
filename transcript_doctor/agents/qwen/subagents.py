"""Where Qwen Code keeps the transcripts of a session's subagents."""

from __future__ import annotations

from ...adapter.authorship import KeepsSubagentFiles
from ...storage.side_files import logs_in
from .home import project_folder
from .session import QwenSession


class QwenSubagents(KeepsSubagentFiles[QwenSession]):
    def subagent_files(self, session: QwenSession) -> list[str]:
        folder = project_folder(session.path)
        return logs_in(str(folder / "subagents"), session.id) if folder else []
