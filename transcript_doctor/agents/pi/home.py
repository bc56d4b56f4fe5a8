"""Where pi keeps its sessions."""

from __future__ import annotations

import os

from ...adapter.home import Home, Note, Summary
from ...storage.side_files import side_document
from ...system.folders import folder_from
from ...values import dig, string
from .projects import is_project_folder


class PiHome(Home):
    def folders(self) -> list[str]:
        own = folder_from("PI_CODING_AGENT_DIR", "~/.pi/agent")
        if chosen := folder_from("PI_CODING_AGENT_SESSION_DIR", ""):
            return [chosen]
        # The setting of the user, and that of the project that we were started in.
        settings = [side_document(os.path.join(folder, "settings.json")) for folder in (own, ".pi")]
        configured = [os.path.expanduser(folder) for each in settings if (folder := string(dig(each, "sessionDir")))]
        return [os.path.join(own, "sessions"), *configured]

    def resume_command(self, path: str, id: str) -> list[str]:
        return ["pi", "--session", os.path.abspath(path)]

    def notes(self, summary: Summary) -> list[Note]:
        if summary.project or is_project_folder(os.path.dirname(os.path.abspath(summary.path))):
            return []
        message = "its header names no project, so pi 1.10.0 passes over it in a folder that projects share"
        return [Note("hidden-from-picker", message, ["rescue", "--project", "."])]


HOME = PiHome()
