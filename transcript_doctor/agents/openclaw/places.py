"""OpenClaw's folders. Each root holds `agents/<agent>/sessions/` and `agents/<agent>/agent/`, with the database."""

from __future__ import annotations

import os

from ...storage.settings import json5_settings
from ...storage.side_files import names_in
from ...system.folders import folder_from
from ...system.paths import local_path
from ...values import array, dig, mapping, string

DATABASE_NAME = "openclaw-agent.sqlite"


def roots() -> list[str]:
    """The usual root first, then those of profiles and of older releases."""
    if chosen := folder_from("OPENCLAW_STATE_DIR", ""):
        return [chosen]
    profiles = [name for name in names_in(_home()) if name.startswith(".openclaw-")]
    return [os.path.join(_home(), name) for name in (".openclaw", *profiles, ".clawdbot")]


def _home() -> str:
    return folder_from("OPENCLAW_HOME", "~")


def moved_databases(root: str) -> list[str]:
    """The databases of the agents to which the root's configuration gives an `agentDir`."""
    configs = [os.path.join(root, name) for name in ("openclaw.json", "clawdbot.json")]
    if root == roots()[0] and (chosen := folder_from("OPENCLAW_CONFIG_PATH", "")):
        configs = [chosen]
    agents = []
    for section in (dig(json5_settings(config), "agents") for config in configs):
        agents += [*mapping(dig(section, "entries")).values(), *array(dig(section, "list"))]
    folders = filter(None, (string(dig(agent, "agentDir")).replace("\0", "").strip() for agent in agents))
    expanded = (_home() + each[1:] if each.startswith("~") else local_path(each) or each for each in folders)
    return [os.path.normpath(os.path.join(folder, DATABASE_NAME)) for folder in expanded]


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
