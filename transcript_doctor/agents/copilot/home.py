"""What Copilot CLI keeps beside a session's events."""

from __future__ import annotations

import os
import re

from ...adapter.abilities import KeepsOwnBackups
from ...adapter.home import Holder, Home, Rank, Summary
from ...adapter.stores import KnowsLayout, Layout, Store, moved_by
from ...storage.settings import yaml_strings
from ...storage.side_files import names_in
from ...system.folders import folder_from
from ...system.processes import is_running
from .detect import EVENTS, id_in_path

_BACKUP = f"{EVENTS}.backup-before-recovery-"
_LOCK = re.compile(r"inuse\.([0-9]{1,9})\.lock")


def sessions_folder() -> str:
    return os.path.join(folder_from("COPILOT_HOME", "~/.copilot"), "session-state")


def is_recovery_backup(path: str) -> bool:
    return os.path.basename(path).startswith(_BACKUP)


def workspace_of(path: str) -> dict[str, str]:
    """The first line of each field in the `workspace.yaml` beside a session, which holds its title and its project."""
    fields = yaml_strings(os.path.join(os.path.dirname(path), "workspace.yaml"))
    return {key: value.strip().partition("\n")[0] for key, value in fields.items()}


class CopilotHome(Home, KeepsOwnBackups, KnowsLayout):
    def stores(self) -> list[Store]:
        return moved_by("COPILOT_HOME", "~/.copilot", "session-state")

    def layout_around(self, path: str) -> Layout | None:
        top = os.path.dirname(os.path.dirname(os.path.abspath(path)))
        return Layout.of(top, "COPILOT_HOME", "session-state") if id_in_path(path) else None

    def rank_among_copies(self, summary: Summary) -> Rank:
        is_in_place = os.path.basename(summary.path) == EVENTS and id_in_path(summary.path) == summary.id
        return Rank.FOUND if is_in_place else Rank.NOT_FOUND

    def is_archive(self, path: str) -> bool:
        return is_recovery_backup(path)

    def is_listed(self, path: str) -> bool:
        """A session's folder also holds files that the model made, which may be copies of sessions."""
        return os.path.basename(os.path.dirname(path)) not in ("files", "research", "checkpoints")

    def resume_command(self, path: str, id: str) -> list[str]:
        return ["copilot", f"--resume={id}"] if id else []

    def holder(self, path: str, id: str) -> Holder | None:
        folder = os.path.dirname(os.path.abspath(path))
        for lock in filter(None, map(_LOCK.fullmatch, names_in(folder))):
            if is_running(int(lock[1]), wrote=os.path.join(folder, lock[0])):  # a kill leaves the lock behind
                return Holder(f"Copilot CLI (process {lock[1]})", "quit it first")
        return None

    def copies(self, path: str) -> list[str]:
        """Copilot CLI saves a copy of the file before it drops a line that it cannot read."""
        folder = os.path.dirname(os.path.abspath(path))
        return [os.path.join(folder, name) for name in names_in(folder) if is_recovery_backup(name)]


HOME = CopilotHome()
