"""The edits that differ between OpenClaw's files and pi's."""

from __future__ import annotations

from ..pi.editor import PiEditor


class OpenClawEditor(PiEditor):
    without_a_project = ""

    def id_in_name(self, name: str) -> str:
        return super().id_in_name(name) or name
