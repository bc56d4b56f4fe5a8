"""How `verify` starts Gemini CLI."""

from __future__ import annotations

import os

from ...adapter.driver import DUMMY_KEY, Driver, Launch, Scratch, uuid_for
from ...adapter.genai_parts import part_blocks
from ...adapter.managed import require_harmless
from ...core.blocks import Block
from ...values import dig
from .home import system_folder
from .session import GeminiSession

_HARMLESS_SETTINGS = r"ui|general|tools\.(?:core|allowed|exclude)|mcp\.(?:allowed|excluded)|security\.disable\w+"
_SETTINGS = {
    "general": {"enableAutoUpdate": False, "sessionRetention": {"enabled": False}},
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "model": {"compressionThreshold": 1},  # as a share of the window
}


class GeminiDriver(Driver[GeminiSession]):
    program = "gemini"
    package = "@google/gemini-cli"
    messages_key = "contents"

    def check_managed_settings(self) -> None:
        files = (os.path.join(system_folder(), name) for name in ("settings.json", "system-defaults.json"))
        require_harmless(files, _HARMLESS_SETTINGS)

    def prepare(self, session: GeminiSession, scratch: Scratch) -> Launch:
        id = uuid_for(session)
        name = f"session-2026-01-01T00-00-{id[:8]}.{'json' if session.is_document else 'jsonl'}"
        scratch.copy(session.source, os.path.join(".gemini", "tmp", os.path.basename(scratch.project), "chats", name))
        scratch.write_json(os.path.join(".gemini", "settings.json"), _SETTINGS)
        scratch.write(os.path.join(scratch.project, ".env"), [])  # The search upwards for such a file stops here.
        return Launch(
            ["--resume", id, "-p", scratch.prompt],
            {
                "GOOGLE_GEMINI_BASE_URL": scratch.url,
                "GEMINI_API_KEY": DUMMY_KEY,
                "GEMINI_MODEL": "gemini-2.5-pro",  # With no model named, the client first asks the API to choose one.
                "GEMINI_CLI_TRUST_WORKSPACE": "true",
                "GEMINI_CLI_NO_RELAUNCH": "true",
                "GEMINI_FORCE_FILE_STORAGE": "true",  # This keeps the client away from the system's keychain.
            },
        )

    def blocks(self, message: object) -> list[Block]:
        return part_blocks(dig(message, "parts"), "assistant" if dig(message, "role") == "model" else "user", ())


DRIVER = GeminiDriver()
