"""Codex's `SessionStart` hook."""

from __future__ import annotations

import os

from ...adapter.hook_groups import GroupedHook
from .state import default_home


class CodexHook(GroupedHook):
    after_install = "Codex asks you to trust the hook at its next start. It runs the hook at a resume's first prompt."

    def pattern_for(self, id: str) -> tuple[str, str]:
        return default_home(), f"sessions/*/*/*/rollout-*-{id}.jsonl"

    def settings_path(self) -> str:
        return os.path.join(default_home(), "hooks.json")


HOOK = CodexHook()
