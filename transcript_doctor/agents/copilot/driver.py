"""How `verify` starts Copilot CLI."""

from __future__ import annotations

import os

from ...adapter.driver import DUMMY_KEY, Driver, Launch, Scratch, uuid_for
from ...adapter.managed import json_files_in, require_harmless, require_no_policy
from ...system.folders import system_settings_folder
from ...system.policies import policy_for
from .detect import EVENTS
from .session import CopilotSession

_HARMLESS_SETTINGS = r"permissions|model"


class CopilotDriver(Driver[CopilotSession]):
    program = "copilot"
    package = "@github/copilot"

    def check_managed_settings(self) -> None:
        folder = system_settings_folder(
            linux="/etc/github-copilot",
            macos="/Library/Application Support/GitHubCopilot",
            windows=r"C:\Program Files\GitHubCopilot",
        )
        hooks = system_settings_folder(
            linux="/etc/github-copilot", macos="/etc/github-copilot", windows=r"C:\ProgramData\GitHub\Copilot"
        )
        files = [os.path.join(folder, "managed-settings.json"), *json_files_in(os.path.join(hooks, "policy.d"))]
        require_harmless(files, _HARMLESS_SETTINGS)
        require_no_policy(policy_for(macos_domain="com.github.copilot", windows_key=r"SOFTWARE\Policies\GitHubCopilot"))

    def prepare(self, session: CopilotSession, scratch: Scratch) -> Launch:
        id = uuid_for(session)
        scratch.copy(session.source, os.path.join(".copilot", "session-state", id, EVENTS), scratch.into_project)
        return Launch(
            [f"--resume={id}", "-p", scratch.prompt],
            {
                "COPILOT_OFFLINE": "true",
                "COPILOT_AUTO_UPDATE": "false",
                "COPILOT_PROVIDER_TYPE": "anthropic",
                "COPILOT_PROVIDER_BASE_URL": scratch.url,
                "COPILOT_PROVIDER_API_KEY": DUMMY_KEY,
                "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": "100000000",
                "COPILOT_MODEL": "claude-sonnet-4.6",
            },
        )


DRIVER = CopilotDriver()
