"""Where TunaCode keeps its sessions."""

from __future__ import annotations

import os

from ...adapter.home import Home
from ...system.folders import folder_from


class TunaHome(Home):
    def folders(self) -> list[str]:
        return [os.path.join(folder_from("XDG_DATA_HOME", "~/.local/share"), "tunacode", "sessions")]


HOME = TunaHome()
