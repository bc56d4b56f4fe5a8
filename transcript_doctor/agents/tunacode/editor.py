"""TunaCode writes its whole document anew each time."""

from __future__ import annotations

from ...adapter.editor import Editor
from .session import TunaSession


class TunaEditor(Editor[TunaSession]):
    append_only = False
