"""What Copilot CLI keeps beside a session's events."""

from __future__ import annotations

import os
import re
from contextlib import suppress

import orjson

from ...adapter.abilities import KeepsOwnBackups
from ...adapter.home import Holder, Home, folder_from
from ...errors import DoctorError
from ...storage.side_files import names_in
from ...storage.source import open_source
from ...system.processes import is_running
from ...values import UUID_PATTERN

EVENTS = "events.jsonl"

_BACKUP = f"{EVENTS}.backup-before-recovery-"
_LOCK = re.compile(r"inuse\.([0-9]{1,9})\.lock")
_FIELD = re.compile(r"^(name|summary|cwd): *(?:[|>][+-]?\r?\n +)?(\S.*?)\r?$", re.MULTILINE)


def sessions_folder() -> str:
    return os.path.join(folder_from("COPILOT_HOME", "~/.copilot"), "session-state")


def id_in_path(path: str) -> str:
    """The client resumes a session by the name of its folder."""
    name = os.path.basename(os.path.dirname(os.path.abspath(path)))
    return name if UUID_PATTERN.fullmatch(name) else ""


def is_recovery_backup(path: str) -> bool:
    return os.path.basename(path).startswith(_BACKUP)


def workspace_of(path: str) -> dict[str, str]:
    """The title and the project in `workspace.yaml`, as far as their first line goes."""
    name = os.path.join(os.path.dirname(path), "workspace.yaml")
    with suppress(OSError, DoctorError, ValueError), open_source(name) as source:
        text = source.read(0, 1 << 16).decode(errors="replace")
        return {key: _unquoted(value) for key, value in _FIELD.findall(text) if value != "null"}
    return {}


def _unquoted(value: str) -> str:
    if value.startswith('"'):
        with suppress(ValueError):
            return str(orjson.loads(value))
    return value[1:-1].replace("''", "'") if value.startswith("'") and value.endswith("'") else value


class CopilotHome(Home, KeepsOwnBackups):
    def folders(self) -> list[str]:
        return [sessions_folder()]

    def is_listed(self, path: str) -> bool:
        """Its folder also holds the files that the model made, which may be copies."""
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
        """It saves the file before it drops a line that it cannot read."""
        folder = os.path.dirname(os.path.abspath(path))
        return [os.path.join(folder, name) for name in names_in(folder) if is_recovery_backup(name)]


HOME = CopilotHome()
