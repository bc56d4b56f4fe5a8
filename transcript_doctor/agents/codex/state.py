"""What Codex's databases and settings say of a thread. What cannot be read counts as absent.

A repair must not rely on such an absence, so it asks `database_problem` first.
"""

from __future__ import annotations

import os
import re
from typing import Any, NamedTuple

from ...errors import DoctorError, reason
from ...observations import observed
from ...storage.database import read_database
from ...storage.remembering import while_unchanged
from ...storage.settings import toml_settings
from ...storage.side_files import names_in, side_records
from ...storage.status import is_file
from ...system.folders import folder_from, system_settings_folder
from ...system.paths import is_foreign, local_path, parse
from ...values import dig, mapping, string
from .numbering import Anchor
from .places import FOLDERS, Name, last_segment, name_of

DEFAULT_PROVIDER = "openai"
BUILT_IN_PROVIDERS = (DEFAULT_PROVIDER, "ollama", "lmstudio", "amazon-bedrock", "amazon-bedrock-runtime")


class Indexed(NamedTuple):
    """A thread's row in the index, by which Codex finds it."""

    path: str
    provider: str


class _Cursors(NamedTuple):
    rows: dict[str, Anchor]  # by rollout
    problem: str


class _Threads(NamedTuple):
    rows: dict[str, Indexed]  # by thread
    problem: str


def default_home() -> str:
    return folder_from("CODEX_HOME", "~/.codex")


@observed
def cursor_of(home: str, rollout: str) -> Anchor | None:
    """How far the history view has read the rollout."""
    return _cursors(database_named(home, "thread_history")).rows.get(rollout)


@observed
def database_problem(home: str) -> str:
    """Why the cursors or the index cannot be read. Empty if both can, or if Codex has stored none."""
    return _cursors(database_named(home, "thread_history")).problem or _threads(database_named(home, "state")).problem


@observed
def indexed(home: str, thread: str) -> Indexed | None:
    """The thread's row in the index. A path that another system wrote is given as the same place in `home`."""
    entry = _threads(database_named(home, "state")).rows.get(thread)
    if not (entry and is_foreign(entry.path)):
        return entry
    recorded = parse(entry.path)
    top = next((folder for folder in recorded.parents if folder.name in FOLDERS), None)
    return entry._replace(path=os.path.join(home, *recorded.relative_to(top.parent).parts)) if top else None


def shown_items(home: str, rollout: str) -> set[str] | None:
    """The ids of the items that the history view holds already. None if its table is missing or cannot be read."""
    # The NULL makes sure that a query which succeeds returns a row.
    query = "SELECT item_id FROM thread_items WHERE thread_id = ? UNION ALL SELECT NULL"
    rows, _ = _query(database_named(home, "thread_history"), query, rollout)
    return {_text(id) for (id,) in rows} if rows else None


def is_superseded(home: str, name: Name) -> bool:
    """Whether a revert has left this rollout as a base only."""
    entry = indexed(home, name.thread)
    current = name_of(entry.path) if entry else last_segment(home, name.thread)
    return current is not None and current.follows(name)


@observed
def title_of(home: str, thread: str) -> str:
    return _titles(os.path.join(home, "session_index.jsonl")).get(thread, "")


def configured_provider(home: str) -> str:
    return _setting(home, "model_provider") or DEFAULT_PROVIDER


@observed
def lacks_provider(home: str, provider: str) -> bool:
    """Whether we can read all of Codex's settings, and none of them defines the provider."""
    if not provider or provider in BUILT_IN_PROVIDERS or os.path.isdir(system_folder()):
        return False
    files = {name: toml_settings(os.path.join(home, name)) for name in names_in(home) if name.endswith("config.toml")}
    if "config.toml" not in files or None in files.values():
        return False
    return not any(provider in mapping(dig(each, "model_providers")) for each in files.values())


def system_folder() -> str:
    return system_settings_folder(linux="/etc/codex", macos="/etc/codex", windows=r"C:\ProgramData\OpenAI\Codex")


@observed
def database_named(home: str, stem: str) -> str:
    """The path of the database `<stem>_<number>.sqlite` with the highest number. Empty if there is none."""
    moved = _setting(home, "sqlite_home")
    if not moved and "CODEX_SQLITE_HOME" in os.environ and os.path.realpath(home) == os.path.realpath(default_home()):
        moved = os.environ["CODEX_SQLITE_HOME"]
    moved = os.path.expanduser(moved.replace("\0", ""))
    folder = local_path(moved) if is_foreign(moved) else os.path.join(home, moved)
    names = [name for name in names_in(folder) if re.fullmatch(rf"{stem}_\d+\.sqlite", name)]
    return os.path.join(folder, max(names, key=lambda name: (len(name), name))) if names else ""


def _query(path: str, query: str, *values: str) -> tuple[list[Any], str]:
    """The rows, and the reason if they cannot be read. A database or table that does not exist simply has no rows."""
    if not is_file(path):
        return [], ""
    try:
        with read_database(path) as database:
            return database.execute(query, values).fetchall(), ""
    except (OSError, DoctorError) as error:
        return [], "" if "no such table" in str(error) else f"{os.path.basename(path)}: {reason(error)}"


def _text(value: object) -> str:
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else ""


@while_unchanged
def _cursors(path: str) -> _Cursors:
    query = "SELECT thread_id, next_rollout_byte_offset, next_rollout_ordinal FROM thread_history_projection_state"
    rows, problem = _query(path, query)
    return _Cursors({_text(id): anchor for id, *place in rows if (anchor := Anchor.of(*place))}, problem)


@while_unchanged
def _threads(path: str) -> _Threads:
    rows, problem = _query(path, "SELECT id, rollout_path, model_provider FROM threads")
    entries = {_text(id): Indexed(_text(rollout), _text(provider)) for id, rollout, provider in rows if _text(rollout)}
    return _Threads(entries, problem)


@while_unchanged
def _titles(path: str) -> dict[str, str]:
    records = side_records(path, lambda record: "thread_name" in record)
    return {string(record.get("id")): string(record.get("thread_name")) for record in records}


def _setting(home: str, key: str) -> str:
    return string(dig(toml_settings(os.path.join(home, "config.toml")), key))
