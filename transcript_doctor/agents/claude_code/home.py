"""What Claude Code keeps around its sessions."""

from __future__ import annotations

import os

from ...core.home import Home, folder_from
from ...values import UUID_PATTERN


def config_folder() -> str:
    return folder_from("CLAUDE_CONFIG_DIR", "~/.claude")


class ClaudeHome(Home):
    def folders(self) -> list[str]:
        return [os.path.join(config_folder(), "projects")]

    def resume_command(self, path: str, id: str) -> list[str]:
        name = os.path.splitext(os.path.basename(path))[0]
        return ["claude", "--resume", name if UUID_PATTERN.fullmatch(name) else os.path.abspath(path)]
