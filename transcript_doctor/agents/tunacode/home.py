"""Where TunaCode keeps its sessions."""

from __future__ import annotations

from ...adapter.home import Home
from ...adapter.stores import Store, moved_by


class TunaHome(Home):
    def stores(self) -> list[Store]:
        return moved_by("XDG_DATA_HOME", "~/.local/share", "tunacode", "sessions")


HOME = TunaHome()
