"""OpenClaw's folders. Each root holds `agents/<agent>/sessions/` and `agents/<agent>/agent/`, with the database."""

from __future__ import annotations

import os
import re

from ...storage.settings import json5_settings
from ...storage.side_files import names_in
from ...system.folders import folder_from
from ...system.paths import local_path
from ...values import array, dig, mapping, string
from .detect import DATABASE_NAME, IMPORT_ARCHIVE

# A reset, a deletion, OpenClaw's own repair and the import into the database each leave a file with such a name.
_ARCHIVE_NAME = re.compile(r"\.jsonl\.(?:reset|deleted|bak|imported)[.-]\d")


def is_archive(path: str) -> bool:
    folder, name = os.path.split(path)
    return bool(_ARCHIVE_NAME.search(name)) or os.path.basename(folder) == IMPORT_ARCHIVE


def roots() -> list[str]:
    """The root that the client uses when it is started from here, then the default, profiles and older releases'."""
    found = []
    for home in dict.fromkeys([_home(), os.path.expanduser("~")]):
        usual, old = (os.path.join(home, name) for name in (".openclaw", ".clawdbot"))
        profiles = [os.path.join(home, name) for name in names_in(home) if name.startswith(".openclaw-")]
        found += [old, usual, *profiles] if os.path.isdir(old) and not os.path.isdir(usual) else [usual, *profiles, old]
    return list(dict.fromkeys([folder_from("OPENCLAW_STATE_DIR", "") or found[0], *found]))


def _home() -> str:
    return folder_from("OPENCLAW_HOME", "~")


def config_files(root: str) -> list[str]:
    if (chosen := folder_from("OPENCLAW_CONFIG_PATH", "")) and root == roots()[0]:
        return [chosen]
    return [os.path.join(root, name) for name in ("openclaw.json", "clawdbot.json")]


def moved_databases(root: str) -> list[str]:
    """The databases of the agents to which the root's configuration gives an `agentDir`."""
    agents = []
    for section in (dig(json5_settings(config), "agents") for config in config_files(root)):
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
