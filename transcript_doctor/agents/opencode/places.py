"""OpenCode's data folder, and the layout of the tree of JSON files that releases before 1.2 kept in it."""

from __future__ import annotations

import os

from ...system.folders import folder_from

DATABASE_NAME = "opencode.db"
DATABASE_NAMES = "opencode*.db"  # A build of another release channel has a database such as `opencode-dev.db`.


def data_folder() -> str:
    """OpenCode uses this path on Windows and macOS too."""
    return os.path.join(folder_from("XDG_DATA_HOME", "~/.local/share"), "opencode")


def chosen_database() -> str:
    """The database that OPENCODE_DB names; empty if the variable is not set."""
    name = folder_from("OPENCODE_DB", "")
    return os.path.join(data_folder(), name) if name and name != ":memory:" else ""


def tree_of(path: str) -> str:
    """The `storage` folder, if the path is that of `storage/session/PROJECT/SESSION.json`; otherwise empty."""
    if not (path.endswith(".json") and os.path.basename(path).startswith("ses_")):
        return ""
    sessions = os.path.dirname(os.path.dirname(os.path.abspath(path)))
    return os.path.dirname(sessions) if os.path.basename(sessions) == "session" else ""


def database_beside(tree: str) -> str:
    return os.path.join(os.path.dirname(tree), DATABASE_NAME)


def is_plain_id(id: str) -> bool:
    """Whether the id has only letters, digits and underscores, so that it is safe in a path and in a command."""
    return id.replace("_", "").isalnum()


def id_in_name(path: str) -> str:
    return os.path.basename(path).removesuffix(".json")
