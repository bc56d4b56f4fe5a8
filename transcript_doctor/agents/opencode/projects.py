"""The project under which OpenCode 1 lists the sessions of a folder."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from ...adapter.home import Note
from ...system.paths import local_path
from ...values import Record, string
from ...words import id_for_command

_OUTSIDE_GIT = "global"


class Projects:
    """One instance serves all the sessions of a command, so that each folder is looked at once."""

    def __init__(self) -> None:
        self._project_of = cache(_project_of)

    def note_on(self, info: Record) -> Note | None:
        recorded, current = string(info.get("projectID")), self._project_of(string(info.get("directory")))
        # When a folder becomes a repository, OpenCode itself moves the folder's sessions to the new project.
        if not current or recorded in ("", current, _OUTSIDE_GIT):
            return None
        message = (
            "its folder now belongs to another OpenCode project, as after a change of the git repository, so OpenCode "
            f"does not list it; `opencode --session {id_for_command(string(info.get('id')))}` still resumes it"
        )
        return Note("hidden-from-picker", message, ["rescue"])


def _project_of(directory: str) -> str:
    """OpenCode notes a repository's project in `.git/opencode`. Empty if the folder is gone, or does not tell."""
    if not os.path.isdir(local := local_path(directory)):
        return ""
    for folder in (Path(local), *Path(local).parents):
        if os.path.lexists(folder / ".git"):
            with suppress(OSError, ValueError):
                return (folder / ".git" / "opencode").read_text("utf-8").strip()
            return ""
    return _OUTSIDE_GIT
