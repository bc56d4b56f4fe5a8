"""How `verify` starts OpenCode."""

from __future__ import annotations

import os

from ...adapter.driver import DUMMY_KEY, Driver, Launch, Scratch
from ...adapter.managed import require_harmless, require_no_policy
from ...adapter.versions import release_number
from ...errors import DoctorError
from ...system.folders import folder_from, system_settings_folder
from ...system.policies import policy_for
from ...values import Record, dig
from .places import DATABASE_NAME, is_plain_id, tree_of
from .scratch_store import copy_rows, copy_tree
from .session import OpenCodeSession

_HARMLESS_SETTINGS = r"theme|keybinds|tui|username|autoupdate|permission|permissions|logLevel|layout"
_SWITCHED_OFF = "AUTOUPDATE MODELS_FETCH DEFAULT_PLUGINS LSP_DOWNLOAD CLAUDE_CODE EXTERNAL_SKILLS PROJECT_CONFIG FFF"
_DOCUMENT = "document.json"


class OpenCodeDriver(Driver[OpenCodeSession]):
    program = "opencode"
    package = "opencode-ai"

    def check_managed_settings(self) -> None:
        on_windows = os.path.join(folder_from("ProgramData", "C:/ProgramData"), "opencode")
        folder = system_settings_folder(
            linux="/etc/opencode", macos="/Library/Application Support/opencode", windows=on_windows
        )
        require_harmless(
            (os.path.join(folder, name) for name in ("opencode.json", "opencode.jsonc")), _HARMLESS_SETTINGS
        )
        require_no_policy(policy_for(macos_domain="ai.opencode.managed"))

    def prepare(self, session: OpenCodeSession, scratch: Scratch) -> Launch:
        if not is_plain_id(session.id):
            raise DoctorError("this session has no id by which OpenCode could resume it")
        data = os.path.join(scratch.home, "data")
        environment = {f"OPENCODE_DISABLE_{name}": "1" for name in _SWITCHED_OFF.split()}
        environment |= {
            "XDG_DATA_HOME": data,
            "OPENCODE_DB": DATABASE_NAME,  # This is the name whatever the release channel.
            "OPENCODE_CONFIG": scratch.write_json("opencode.json", _settings(scratch.url)),
            "OPENCODE_PURE": "1",
            "npm_config_offline": "true",  # It installs a package for plugins at its first start.
        }
        document = _put_in_place(session, scratch, os.path.join(data, "opencode"))
        return Launch([*document, "--session", session.id, scratch.prompt], environment)

    def commands(self, launch: Launch, release: str) -> list[list[str]]:
        """Version 2 must be kept from starting its background service. A document is imported first."""
        *document, option, id, prompt = launch.arguments
        is_version_1 = (0,) <= release_number(release) < (2,)
        flags = [] if is_version_1 else ["--standalone"]
        imports = [[*([] if is_version_1 else ["session"]), "import", *flags, path] for path in document]
        return [*imports, ["run", *flags, "--model", "mock/model", option, id, prompt]]


def _put_in_place(session: OpenCodeSession, scratch: Scratch, data_folder: str) -> list[str]:
    """Returns the path of the document that must be imported, if the session is one."""
    if dig(session.header, "damage", "pages"):
        raise DoctorError("a damaged page cannot be reproduced in a copy; `rescue` the session, and verify the result")
    if session.origin.in_database:
        copy_rows(session, os.path.join(data_folder, DATABASE_NAME), scratch.project)
    elif tree_of(session.path):
        copy_tree(session, scratch, os.path.join(data_folder, "storage"))
    elif session.path.endswith(".json"):
        with open(session.path, "rb") as document:
            return [scratch.write(_DOCUMENT, document)]
    else:
        raise DoctorError("OpenCode does not load a file of this form; `rescue` writes a document that it imports")
    return []


def _settings(url: str) -> Record:
    """The client's own corrections to a request depend on the model, so the mock has the name of a real one."""
    model: Record = {"id": "claude-sonnet-4-6", "limit": {"context": 100_000_000, "output": 4096}}
    model["modalities"] = {"input": ["text", "image", "pdf"], "output": ["text"]}
    options = {"baseURL": f"{url}/v1", "apiKey": DUMMY_KEY}
    return {
        "provider": {"mock": {"npm": "@ai-sdk/anthropic", "options": options, "models": {"model": model}}},
        "enabled_providers": ["mock"],
        "model": "mock/model",
        "share": "disabled",
        **dict.fromkeys(("autoupdate", "snapshot", "lsp", "formatter"), False),
    }


DRIVER = OpenCodeDriver()
