"""Where pi keeps its sessions."""

from __future__ import annotations

import os

from ...core.home import Home, folder_from


class PiHome(Home):
    def folders(self) -> list[str]:
        usual = os.path.join(folder_from("PI_CODING_AGENT_DIR", "~/.pi/agent"), "sessions")
        return [folder_from("PI_CODING_AGENT_SESSION_DIR", usual)]

    def resume_command(self, path: str, id: str) -> list[str]:
        return ["pi", "--session", os.path.abspath(path)]
