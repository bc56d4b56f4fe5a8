"""Where Codex keeps its threads, and whether it has one loaded."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager

from ...adapter.abilities import TakesLock
from ...adapter.home import Holder, Home, Note, Remnant, Summary
from ...adapter.stores import Store, moved_by
from ...storage.side_files import side_records
from ...values import dig, string
from .layout import FOLDERS, home_of, links_of, name_of


class CodexHome(Home, TakesLock):
    def stores(self) -> list[Store]:
        return moved_by("CODEX_HOME", "~/.codex", parts=FOLDERS)

    def settings_files(self) -> list[str]:
        return [os.path.join(self.stores()[0].path, "config.toml")]

    def is_listed(self, path: str) -> bool:
        from . import state

        name, home = name_of(path), home_of(path)
        is_superseded = name and home and state.is_superseded(home, name)
        return not (is_superseded or dig(links_of(path), "source", "subagent"))

    def current_session(self) -> str:
        return os.environ.get("CODEX_THREAD_ID", "")

    def resume_command(self, path: str, id: str) -> list[str]:
        """Codex resumes by id alone, so a copy outside its folder has no command."""
        return ["codex", "resume", id] if home_of(path) and name_of(path) else []

    def holder(self, path: str, id: str) -> Holder | None:
        from . import lock

        return Holder("Codex", lock.ADVICE) if lock.is_held(home_of(path), id) else None

    def lock(self, path: str, id: str) -> AbstractContextManager[object]:
        from . import lock

        return lock.holding(home_of(path), id)

    def notes(self, summary: Summary) -> list[Note]:
        if is_archived(summary.path):
            return [Note("hidden-from-picker", f"it is archived; `codex unarchive {summary.id}` brings it back")]
        return []

    def remnants(self, path: str, id: str) -> list[Remnant]:
        from . import state

        log = os.path.join(home_of(path) or state.default_home(), "history.jsonl")
        prompts = (record for record in side_records(log, lambda each: "ts" in each) if record.get("session_id") == id)
        return [Remnant("user", text, "history.jsonl") for record in prompts if (text := string(record.get("text")))]


def is_archived(path: str) -> bool:
    home = home_of(path)
    return bool(home) and os.path.abspath(path).startswith(os.path.join(home, "archived_sessions", ""))


HOME = CodexHome()
