"""Where OpenClaw keeps its sessions, and who holds them."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from ...core.home import Holder, Home, folder_from, is_alive
from ...core.session import Origin
from ...storage.side_files import names_in, side_document
from ...values import Record, dig
from .side_files import INTERNAL_RUNS

DATABASE_NAME = "openclaw-agent.sqlite"

_SIDE_FILE = re.compile(r"\.(?:trajectory|checkpoint\..*|corrupt-.*)\.jsonl$|\.jsonl\.(?:reset|deleted|bak)\b")


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredSession(Origin):
    """A session in the database, with one line for each event."""

    counters: Record


class OpenClawHome(Home):
    def folders(self) -> list[str]:
        # Not the whole of its folder, which holds credentials.
        agents = os.path.join(folder_from("OPENCLAW_STATE_DIR", "~/.openclaw"), "agents")
        places = (("sessions",), ("agent", DATABASE_NAME))
        return [os.path.join(agents, agent, *place) for place in places for agent in names_in(agents)]

    def is_side_file(self, path: str) -> bool:
        folder, name = os.path.split(os.path.abspath(path))
        return bool(_SIDE_FILE.search(name)) or os.path.basename(folder) == INTERNAL_RUNS

    def holder(self, path: str, id: str) -> Holder | None:
        """OpenClaw takes over a foreign lock at once, so we can only stay away while its process lives."""
        for name in {path, os.path.realpath(path)}:
            if is_alive(pid := dig(side_document(name + ".lock"), "pid")):
                return Holder(f"OpenClaw (process {pid})", "stop the OpenClaw gateway first")
        return None
