"""OpenClaw's folders. Each root holds `agents/<agent>/sessions/` and `agents/<agent>/agent/`, with the database."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from ...adapter.home import folder_from
from ...errors import DoctorError
from ...storage.side_files import MAX_SIDE_FILE, names_in
from ...storage.source import open_source

DATABASE_NAME = "openclaw-agent.sqlite"

# The configuration is JSON5, and this is all that we take from it.
_AGENT_DIR = re.compile(r"""\bagentDir["']?\s*:\s*(["'])((?:(?!\1)[^\\\n]|\\.){1,4096})\1""")


def roots() -> list[str]:
    """The usual root first, then those of profiles and of older releases."""
    if chosen := folder_from("OPENCLAW_STATE_DIR", ""):
        return [chosen]
    profiles = [name for name in names_in(_home()) if name.startswith(".openclaw-")]
    return [os.path.join(_home(), name) for name in (".openclaw", *profiles, ".clawdbot")]


def _home() -> str:
    return folder_from("OPENCLAW_HOME", "~")


def moved_databases(root: str) -> list[str]:
    """Those of the agents that the root's configuration gives an `agentDir`."""
    configs = [os.path.join(root, name) for name in ("openclaw.json", "clawdbot.json")]
    if root == roots()[0] and (chosen := folder_from("OPENCLAW_CONFIG_PATH", "")):
        configs = [chosen]
    folders = []
    for config in configs:
        with suppress(OSError, ValueError, DoctorError), open_source(config) as source:
            text = source.read(0, MAX_SIDE_FILE).decode(errors="replace")
            folders += [re.sub(r"\\(.)", r"\1", folder).strip() for _, folder in _AGENT_DIR.findall(text)]
    return [os.path.join(_home() + each[1:] if each.startswith("~") else each, DATABASE_NAME) for each in folders]


def root_of(path: str) -> str:
    """The root that a transcript or a database belongs to; empty if it lies in none."""
    real = os.path.realpath(path)
    if mover := next((root for root in roots() if real in map(os.path.realpath, moved_databases(root))), ""):
        return os.path.abspath(mover)
    agents = os.path.normpath(os.path.join(os.path.abspath(path), *[os.pardir] * 3))
    return os.path.dirname(agents) if os.path.basename(agents) == "agents" else ""


def artifacts_of(database: str) -> str:
    """The folder of the files that go with a database."""
    folder = os.path.dirname(os.path.abspath(database))
    return os.path.join(os.path.dirname(folder), "sessions") if os.path.basename(folder) == "agent" else folder
