"""How `verify` starts Codex."""

from __future__ import annotations

import json
import os

from ...adapter.driver import DUMMY_KEY, Driver, Launch, Scratch, uuid_for
from ...adapter.managed import require_harmless, require_no_policy
from ...core.blocks import Block
from ...errors import DoctorError
from ...system.policies import policy_for
from ...values import mapping
from . import state
from .home import is_archived
from .items import blocks_of
from .loader import fails_on_invalid_utf8
from .places import FOLDERS, name_of
from .scratch_store import copy_index
from .session import CodexSession

_HARMLESS_SETTINGS = (
    r"model|model_reasoning_\w+|model_verbosity|personality|approval_policy|sandbox_mode|sandbox_workspace_write"
    r"|allowed_(?:approval_policies|sandbox_modes|web_search_modes)|web_search|rules|tui|history|file_opener"
    r"|check_for_update_on_startup|shell_environment_policy"
)
_LOCAL_PROVIDERS = ("ollama", "lmstudio")  # These are built in, and take their address from the environment.
_SETTINGS = """\
model = "mock-model"
model_context_window = 100000000
openai_base_url = "{url}"
chatgpt_base_url = "{url}"
cli_auth_credentials_store = "file"
mcp_oauth_credentials_store = "file"
sandbox_mode = "read-only"
check_for_update_on_startup = false
analytics.enabled = false
skills.bundled.enabled = false
features = {{ apps = false, plugins = false, hooks = false, daemon_auto_start = false, shell_snapshot = false }}
"""


class CodexDriver(Driver[CodexSession]):
    program = "codex"
    package = "@openai/codex"
    messages_key = "input"

    def check_managed_settings(self) -> None:
        names = ("config.toml", "managed_config.toml", "requirements.toml", "hooks.json")
        require_harmless((os.path.join(state.system_folder(), name) for name in names), _HARMLESS_SETTINGS)
        require_no_policy(policy_for(macos_domain="com.openai.codex"))

    def prepare(self, session: CodexSession, scratch: Scratch) -> Launch:
        if session.surroundings.is_superseded:
            raise DoctorError(f"a revert has replaced this rollout, so Codex does not resume it; verify {session.id}")
        thread, home, url = uuid_for(session), os.path.join(scratch.home, ".codex"), f"{scratch.url}/v1"
        _copy_thread(session, thread, scratch, home)
        settings = _SETTINGS.format(url=url) + _provider_settings(session, url)
        scratch.write(os.path.join(home, "config.toml"), [settings.encode()])
        # Without `--cd`, Codex goes to the folder that the thread names. Looking that folder up is also the step that
        # fails on invalid UTF-8, so for such a thread the option would hide the refusal that the user meets.
        folder = [] if fails_on_invalid_utf8(session) else ["--cd", scratch.project]
        return Launch(
            ["exec", *folder, "resume", "--skip-git-repo-check", thread, scratch.prompt],
            {"CODEX_HOME": home, "CODEX_API_KEY": DUMMY_KEY, "CODEX_OSS_BASE_URL": url},
        )

    def blocks(self, message: object) -> list[Block]:
        return blocks_of(mapping(message))


def _provider_settings(session: CodexSession, url: str) -> str:
    """A thread resumes only under the provider that it was recorded with, so that provider becomes the mock."""
    provider = session.provider or state.DEFAULT_PROVIDER
    if (
        session.surroundings.unknown_provider
    ):  # It stays undefined, so that Codex refuses the copy as it does the thread.
        return ""
    name = json.dumps(provider, ensure_ascii=False)  # That is a string in TOML too.
    chosen = f"model_provider = {name}\n"
    if provider in (state.DEFAULT_PROVIDER, *_LOCAL_PROVIDERS):
        return chosen
    if provider in state.BUILT_IN_PROVIDERS:
        raise DoctorError(f"verify is not supported for the provider {provider}, which cannot be pointed at a mock API")
    return f'{chosen}model_providers.{name} = {{ name = "mock", base_url = "{url}" }}\n'


def _copy_thread(session: CodexSession, thread: str, scratch: Scratch, home: str) -> None:
    """Copy the rollout with its bases, and with the thread's row in the index, which decides what Codex opens."""
    own = session.path if session.file_name else f"rollout-2026-01-01T00-00-00-{thread}.jsonl"
    scratch.copy(session.source, _place_of(own, home))
    for base in session.ancestry.bases:
        scratch.copy(base.source, _place_of(base.path, home))
    around = session.surroundings
    if around.indexed:
        is_elsewhere = around.index_is_dead or around.index_is_behind
        named = _place_of(around.indexed.path if is_elsewhere else own, home)
        gone = os.path.join(home, "gone", os.path.basename(named))
        copy_index(around.home, home, thread, gone if around.index_is_dead else named, scratch.project)


def _place_of(rollout: str, home: str) -> str:
    """Where the copy of a rollout belongs. Copies are never compressed."""
    name, file = name_of(rollout), os.path.basename(rollout).removesuffix(".zst")
    if is_archived(rollout):
        return os.path.join(home, FOLDERS[1], file)
    return os.path.join(home, FOLDERS[0], *(name.time[:10].split("-") if name else ()), file)


DRIVER = CodexDriver()
