"""Where OpenClaw keeps its sessions, and who holds them."""

from __future__ import annotations

import os
import re

from ...adapter.abilities import KeepsEvidence
from ...adapter.home import Holder, Home, Rank, Summary
from ...adapter.stores import Store
from ...storage.side_files import side_document
from ...system.processes import is_running
from ...values import dig
from .detect import DATABASE_NAME, IMPORT_ARCHIVE, INTERNAL_RUNS
from .places import config_files, is_archive, moved_databases, roots
from .side_files import evidence

_SIDE_FILE = re.compile(r"\.(?:trajectory|checkpoint\..*|corrupt-.*)\.jsonl(?:$|\.)")


class OpenClawHome(Home, KeepsEvidence):
    lists_by_project = False

    def stores(self) -> list[Store]:
        """A root also holds credentials, so only the parts with sessions are named."""
        stores = []
        for root in roots():
            unseen = "" if root == roots()[0] else f"looks there only with OPENCLAW_STATE_DIR={root}"
            agents, live = os.path.join(root, "agents"), ("*/sessions", f"*/agent/{DATABASE_NAME}")
            stores.append(Store(agents, "the folder of its agents", unseen, parts=live))
            stores += [Store(path, "the folder that `agentDir` names", unseen) for path in moved_databases(root)]
            stores.append(Store(agents, "its import archive", "never looks there", True, (f"*/{IMPORT_ARCHIVE}",)))
        return stores

    def settings_files(self) -> list[str]:
        return [file for root in roots() for file in config_files(root)]

    def is_side_file(self, path: str) -> bool:
        folder, name = os.path.split(os.path.abspath(path))
        return bool(_SIDE_FILE.search(name)) or os.path.basename(folder) == INTERNAL_RUNS

    def is_archive(self, path: str) -> bool:
        return is_archive(path)

    def rank_among_copies(self, summary: Summary) -> Rank:
        """Once OpenClaw has a session in its database, it no longer reads the file."""
        return Rank.FOUND_FIRST if summary.key else super().rank_among_copies(summary)

    def evidence(self, path: str) -> list[str]:
        return evidence(path) if path.endswith(".jsonl") else []

    def holder(self, path: str, id: str) -> Holder | None:
        """OpenClaw takes over a foreign lock at once, so we can only stay away while its process lives."""
        for name in {path, os.path.realpath(path)}:
            if is_running(pid := dig(side_document(name + ".lock"), "pid")):
                return Holder(f"OpenClaw (process {pid})", "stop the OpenClaw gateway first")
        return None


HOME = OpenClawHome()
