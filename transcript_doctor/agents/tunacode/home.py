"""Where TunaCode keeps its sessions."""

from __future__ import annotations

import os

from ...adapter.home import Home
from ...adapter.stores import KnowsLayout, Layout, Store, moved_by


class TunaHome(Home, KnowsLayout):
    def stores(self) -> list[Store]:
        return moved_by("XDG_DATA_HOME", "~/.local/share", "tunacode", "sessions")

    def layout_around(self, path: str) -> Layout | None:
        layout = Layout.of(os.path.dirname(os.path.abspath(path)), "XDG_DATA_HOME", "tunacode", "sessions")
        return layout if layout.value else None


HOME = TunaHome()
