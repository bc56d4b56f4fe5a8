"""The edits for TunaCode, which rewrites its whole document on each save and never appends."""

from __future__ import annotations

from ...adapter.editor import Editor
from .session import TunaSession


class TunaEditor(Editor[TunaSession]):
    append_only = False
