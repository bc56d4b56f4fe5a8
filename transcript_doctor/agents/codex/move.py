"""Codex's sessions cannot be moved from outside, but Codex records the new folder when it resumes a thread there."""

from __future__ import annotations

from ...adapter.home import Summary
from ...adapter.moving import LeavesToClient
from .home import HOME


class CodexMover(LeavesToClient):
    reason = "Codex keeps its folder in a database, which only Codex may write; resuming it in the new folder moves it"

    def command(self, session: Summary, project: str) -> list[str]:
        resume = HOME.resume_command(session.path, session.id)
        return [*resume, "--cd", project] if resume else []


MOVER = CodexMover()
