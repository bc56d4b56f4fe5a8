"""Claude Code's `SessionStart` and `SessionEnd` hooks."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from ...adapter.hook import HookEvent
from ...adapter.hook_groups import TIMEOUT, GroupedHook
from ...system.shell import hook_line
from ...values import Record, string
from .behaviours import NEWEST_RUN
from .home import config_folder, name_of, processes_with


class ClaudeHook(GroupedHook):
    can_repair = True

    def event(self, given: Record) -> HookEvent | None:
        if not (event := super().event(given)):
            return None
        versions = (string(entry.get("version")) for entry in processes_with(event.path))
        release = next((each for each in versions if re.fullmatch(r"\d+(?:\.\d+)+", each)), NEWEST_RUN)
        return event._replace(release=release, reload=f"/resume {name_of(event.path)}")

    def pattern_for(self, id: str) -> tuple[str, str]:
        """The client makes the path from its working folder, so that path is wrong after a resume from elsewhere."""
        return config_folder(), f"projects/*/{id}.jsonl"

    def settings_path(self) -> str:
        return os.path.join(config_folder(), "settings.json")

    def handler(self, command: Sequence[str]) -> Record:
        """With `args` the client uses no shell. Releases before 2.1.139 lack that field, so a line is preferred."""
        call = {"command": line} if (line := hook_line(command)) else {"command": command[0], "args": [*command[1:]]}
        # Without a timeout, the client cancels a hook at exit after about a second.
        return {"type": "command", **call, "timeout": TIMEOUT}


HOOK = ClaudeHook()
