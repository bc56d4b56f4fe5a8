"""Where OpenClaw keeps its sessions, and who holds them."""

from __future__ import annotations

import os
import re

from ...adapter.abilities import KeepsEvidence
from ...adapter.home import Holder, Home
from ...storage.side_files import names_in, side_document
from ...system.processes import is_running
from ...values import dig
from .places import DATABASE_NAME, moved_databases, roots
from .side_files import INTERNAL_RUNS, evidence

_SIDE_FILE = re.compile(r"\.(?:trajectory|checkpoint\..*|corrupt-.*)\.jsonl$|\.jsonl\.(?:reset|deleted|bak)\b")
_SIDE_FOLDERS = (INTERNAL_RUNS, "session-sqlite-import-archive")


class OpenClawHome(Home, KeepsEvidence):
    lists_by_project = False

    def folders(self) -> list[str]:
        """Not the whole of a root, which holds credentials."""
        folders = []
        for root in roots():
            agents = [os.path.join(root, "agents", name) for name in names_in(os.path.join(root, "agents"))]
            folders += [os.path.join(agent, "sessions") for agent in agents]
            folders += [os.path.join(agent, "agent", DATABASE_NAME) for agent in agents]
            folders += moved_databases(root)
        return folders

    def is_side_file(self, path: str) -> bool:
        folder, name = os.path.split(os.path.abspath(path))
        return bool(_SIDE_FILE.search(name)) or os.path.basename(folder) in _SIDE_FOLDERS

    def evidence(self, path: str) -> list[str]:
        return evidence(path) if path.endswith(".jsonl") else []

    def holder(self, path: str, id: str) -> Holder | None:
        """OpenClaw takes over a foreign lock at once, so we can only stay away while its process lives."""
        for name in {path, os.path.realpath(path)}:
            if is_running(pid := dig(side_document(name + ".lock"), "pid")):
                return Holder(f"OpenClaw (process {pid})", "stop the OpenClaw gateway first")
        return None


HOME = OpenClawHome()
