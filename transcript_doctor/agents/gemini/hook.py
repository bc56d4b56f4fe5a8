"""Gemini CLI's `SessionStart` hook."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ...adapter.hook_groups import TIMEOUT, GroupedHook, files_matching
from ...values import Record
from .home import HOME, chats_folder


class GeminiHook(GroupedHook):
    allows_comments = True

    def session_file(self, given_path: str, id: str) -> str:
        """On a resume the client gives the path of a new file, which it soon deletes. The session lies beside it."""
        if not id:
            return ""
        folder, pattern = self.pattern_for(id)
        if chats := chats_folder(given_path):
            folder, pattern = str(chats), os.path.basename(pattern)
        # A file with only a header may bear the same id, and may be newer.
        return max(files_matching(folder, pattern), key=os.path.getsize, default="")

    def pattern_for(self, id: str) -> tuple[str, str]:
        return HOME.stores()[0].path, f"*/chats/session-*-{id[:8]}.jsonl"

    def settings_path(self) -> str:
        return HOME.settings_files()[0]

    def handler(self, command: Sequence[str]) -> Record:
        """This client counts the timeout in milliseconds."""
        return super().handler(command) | {"name": "transcript-doctor", "timeout": TIMEOUT * 1000}


HOOK = GeminiHook()
