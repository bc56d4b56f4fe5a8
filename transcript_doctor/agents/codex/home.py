"""Where Codex keeps its threads, and whether it has one loaded."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager

from ...adapter.abilities import TakesLock
from ...adapter.home import Holder, Home, Note, Rank, Summary
from ...adapter.stores import KnowsLayout, Layout, Store, moved_by
from ...values import dig
from ...words import id_for_command
from . import lock, state
from .places import FOLDERS, home_of, links_of, name_of


class CodexHome(Home, TakesLock, KnowsLayout):
    def stores(self) -> list[Store]:
        return moved_by("CODEX_HOME", "~/.codex", parts=FOLDERS)

    def settings_files(self) -> list[str]:
        return [os.path.join(self.stores()[0].path, "config.toml")]

    def layout_around(self, path: str) -> Layout | None:
        home = home_of(path)
        return Layout.of(home, "CODEX_HOME") if home and name_of(path) else None

    def rank_among_copies(self, summary: Summary) -> Rank:
        """Codex takes the path in its index. If that file is missing, it searches by name."""
        entry = state.indexed(home_of(summary.path), summary.id)
        if entry and os.path.realpath(entry.path) == os.path.realpath(summary.path):
            return Rank.FOUND_FIRST
        return Rank.FOUND if name_of(summary.path) and not is_archived(summary.path) else Rank.NOT_FOUND

    def is_listed(self, path: str) -> bool:
        name, home = name_of(path), home_of(path)
        is_superseded = name and home and state.is_superseded(home, name)
        return not (is_superseded or dig(links_of(path), "source", "subagent"))

    def current_session(self) -> str:
        return os.environ.get("CODEX_THREAD_ID", "")

    def resume_command(self, path: str, id: str) -> list[str]:
        """Codex resumes by id alone, so a copy outside its folder has no command."""
        return ["codex", "resume", id] if home_of(path) and name_of(path) else []

    def holder(self, path: str, id: str) -> Holder | None:
        return Holder("Codex", lock.ADVICE) if lock.is_held(home_of(path), id) else None

    def lock(self, path: str, id: str) -> AbstractContextManager[object]:
        return lock.holding(home_of(path), id)

    def notes(self, summary: Summary) -> list[Note]:
        if is_archived(summary.path):
            message = f"it is archived; `codex unarchive {id_for_command(summary.id)}` brings it back"
            return [Note("hidden-from-picker", message)]
        return []


def is_archived(path: str) -> bool:
    home = home_of(path)
    return bool(home) and os.path.abspath(path).startswith(os.path.join(home, "archived_sessions", ""))


HOME = CodexHome()
