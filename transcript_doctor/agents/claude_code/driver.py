"""How `verify` starts Claude Code."""

from __future__ import annotations

import os
import re

from ...adapter.driver import DUMMY_KEY, Driver, Launch, Scratch, uuid_for
from ...adapter.managed import json_files_in, require_harmless, require_no_policy
from ...system.folders import system_settings_folder
from ...system.policies import policy_for
from ...values import UUID_PATTERN
from .home import managed_folder
from .projects import folder_name
from .session import ClaudeSession

_MODEL = "sonnet[1m]"  # The client refuses to send a history that is larger than the model's window.
_SWITCHES = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_DISABLE_CRON",
    "DISABLE_AUTO_COMPACT",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
)
_HARMLESS_SETTINGS = (
    r"permissions|sandbox|model|availableModels|effortLevel|alwaysThinkingEnabled|language|outputStyle|theme"
    r"|attribution|includeCoAuthoredBy|companyAnnouncements|spinner\w+|respectGitignore|\w*[cC]leanupPeriodDays"
    r"|autoUpdatesChannel|minimumVersion|disable[A-Z]\w+|allowManaged\w+Only|(?:allowed|denied)McpServers"
    r"|(?:strictKnown|blocked)Marketplaces|env\.(?:(?:CLAUDE_CODE_)?DISABLE|BASH|MAX)_\w+"
)
_WINDOWS_FOLDER_IN_WSL = "/mnt/c/Program Files/ClaudeCode"
# These rows would take the client to the user's worktree, or have it run a tool call that a hook put off.
_ACTING_ROWS = re.compile(rb'("type"\s*:\s*")(?:worktree-state|relocated|hook_deferred_tool)"')


class ClaudeDriver(Driver[ClaudeSession]):
    program = "claude"
    package = "@anthropic-ai/claude-code"

    def check_managed_settings(self) -> None:
        wsl = system_settings_folder(linux=_WINDOWS_FOLDER_IN_WSL, macos=managed_folder(), windows=managed_folder())
        for folder in (managed_folder(), wsl):
            files = [os.path.join(folder, name) for name in ("managed-settings.json", "managed-mcp.json")]
            require_harmless([*files, *json_files_in(os.path.join(folder, "managed-settings.d"))], _HARMLESS_SETTINGS)
        key = r"SOFTWARE\Policies\ClaudeCode"
        require_no_policy(policy_for(macos_domain="com.anthropic.claudecode", windows_key=key))

    def prepare(self, session: ClaudeSession, scratch: Scratch) -> Launch:
        name = os.path.basename(session.path).removesuffix(".jsonl")
        id = name if UUID_PATTERN.fullmatch(name) else uuid_for(session)
        config = os.path.join(scratch.home, ".claude")
        path = os.path.join(config, "projects", folder_name(scratch.project), f"{id}.jsonl")
        scratch.copy(session.source, path, _without_acting_rows)
        # The client would also take settings and MCP servers from the folders above its working folder.
        isolated = ["--setting-sources", "user", "--strict-mcp-config", "--tools", "Read"]
        return Launch(
            [*isolated, "--model", _MODEL, "--resume", id, "-p", scratch.prompt],
            {
                "CLAUDE_CONFIG_DIR": config,
                "CLAUDE_CODE_TMPDIR": os.path.join(scratch.home, "tmp"),
                "ANTHROPIC_BASE_URL": scratch.url,
                "ANTHROPIC_API_KEY": DUMMY_KEY,
                **dict.fromkeys(_SWITCHES, "1"),
            },
        )


def _without_acting_rows(lines: bytes) -> bytes:
    """Give those rows an unknown type of the same length, since the size of a file decides how it is loaded."""
    return _ACTING_ROWS.sub(lambda found: found[1].ljust(len(found[0]) - 1, b"x") + b'"', lines)


DRIVER = ClaudeDriver()
