"""Where TunaCode keeps its sessions."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ...adapter.home import Home, folder_from

if TYPE_CHECKING:
    pass


class TunaHome(Home):
    def folders(self) -> list[str]:
        return [os.path.join(folder_from("XDG_DATA_HOME", "~/.local/share"), "tunacode", "sessions")]


HOME = TunaHome()
