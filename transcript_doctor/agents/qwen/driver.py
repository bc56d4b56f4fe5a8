"""How `verify` starts Qwen Code."""

from __future__ import annotations

import os

from ...adapter.driver import DUMMY_KEY, Driver, Launch, Scratch, uuid_for
from ...adapter.managed import require_harmless
from ...system.folders import system_settings_folder
from .home import folder_name
from .session import QwenSession

_HARMLESS_SETTINGS = r"\$version|ui|general|permissions|tools\.(?:core|allowed|exclude)|mcp\.(?:allowed|excluded)"
_SETTINGS = {
    "general": {"enableAutoUpdate": False},
    "privacy": {"usageStatisticsEnabled": False},
    "model": {"generationConfig": {"contextWindowSize": 100_000_000, "modalities": {"image": True, "pdf": True}}},
}


class QwenDriver(Driver[QwenSession]):
    program = "qwen"
    package = "@qwen-code/qwen-code"

    def check_managed_settings(self) -> None:
        folder = system_settings_folder(
            linux="/etc/qwen-code", macos="/Library/Application Support/QwenCode", windows=r"C:\ProgramData\qwen-code"
        )
        files = (os.path.join(folder, name) for name in ("settings.json", "system-defaults.json"))
        require_harmless(files, _HARMLESS_SETTINGS)

    def prepare(self, session: QwenSession, scratch: Scratch) -> Launch:
        id = uuid_for(session)
        path = os.path.join(".qwen", "projects", folder_name(scratch.project), "chats", f"{id}.jsonl")
        scratch.copy(session.source, path, scratch.into_project)  # It resumes only from the folder that the rows name.
        scratch.write_json(os.path.join(".qwen", "settings.json"), _SETTINGS)
        scratch.write(os.path.join(scratch.project, ".env"), [])  # The search upwards for such a file stops here.
        return Launch(
            ["--auth-type", "anthropic", "--resume", id, "-p", scratch.prompt],
            {
                "ANTHROPIC_BASE_URL": scratch.url,
                "ANTHROPIC_API_KEY": DUMMY_KEY,
                "ANTHROPIC_MODEL": "claude-sonnet-4-6",
                "QWEN_CODE_NO_RELAUNCH": "true",
            },
        )


DRIVER = QwenDriver()
