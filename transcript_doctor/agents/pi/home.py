"""Where pi keeps its sessions."""

from __future__ import annotations

import os

from ...adapter.home import Home, Note, Summary
from ...adapter.stores import Store, moved_by, named_by, overridden
from ...storage.settings import json5_settings
from ...system.folders import folder_from
from ...values import dig, string
from .projects import is_project_folder


class PiHome(Home):
    def stores(self) -> list[Store]:
        """The variable overrides the project's setting, which overrides the user's, which overrides the default."""
        users, projects = (string(dig(json5_settings(file), "sessionDir")) for file in self.settings_files())
        stores = overridden(moved_by("PI_CODING_AGENT_DIR", "~/.pi/agent", "sessions"), "`sessionDir`", users)
        stores = [*named_by("this project's `sessionDir`", projects), *stores]  # Other projects still use the rest.
        return overridden(stores, "PI_CODING_AGENT_SESSION_DIR", folder_from("PI_CODING_AGENT_SESSION_DIR", ""))

    def settings_files(self) -> list[str]:
        """The user's settings, and those of the project that we were started in."""
        folders = (folder_from("PI_CODING_AGENT_DIR", "~/.pi/agent"), ".pi")
        return [os.path.join(folder, "settings.json") for folder in folders]

    def resume_command(self, path: str, id: str) -> list[str]:
        return ["pi", "--session", os.path.abspath(path)]

    def notes(self, summary: Summary) -> list[Note]:
        if summary.project or is_project_folder(os.path.dirname(os.path.abspath(summary.path))):
            return []
        message = "its header names no project, so pi 1.10.0 passes over it in a folder that projects share"
        return [Note("hidden-from-picker", message, ["rescue", "--project", "."])]


HOME = PiHome()
