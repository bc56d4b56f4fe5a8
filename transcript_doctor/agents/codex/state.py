"""What Codex's databases and settings say of a thread. Whatever cannot be read says nothing."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import Any, NamedTuple

from ...adapter.home import folder_from
from ...errors import DoctorError
from ...storage.side_files import MAX_SIDE_FILE, names_in, side_records
from ...storage.source import open_source
from ...values import Record, mapping, string
from .layout import Name, last_segments, name_of
from .numbering import Anchor
from .remembering import while_unchanged

DEFAULT_PROVIDER = "openai"
_BUILT_IN_PROVIDERS = (DEFAULT_PROVIDER, "ollama", "lmstudio", "amazon-bedrock", "amazon-bedrock-runtime")
_SYSTEM_SETTINGS = "/etc/codex"


class Indexed(NamedTuple):
    """A thread's row in the index, by which Codex finds it."""

    path: str
    provider: str


def default_home() -> str:
    return folder_from("CODEX_HOME", "~/.codex")


def cursor_of(home: str, rollout: str) -> Anchor | None:
    """How far the history view has read the rollout."""
    return _cursors(_database(home, "thread_history")).get(rollout)


def indexed(home: str, thread: str) -> Indexed | None:
    return _threads(_database(home, "state")).get(thread)


def shown_items(home: str, rollout: str) -> set[str]:
    """The ids of the items that the history view holds already."""
    rows = _query(_database(home, "thread_history"), "SELECT item_id FROM thread_items WHERE thread_id = ?", rollout)
    return {_text(id) for (id,) in rows}


def is_superseded(home: str, name: Name) -> bool:
    """Whether a revert has left this rollout as a base only."""
    entry = indexed(home, name.thread)
    current = name_of(entry.path) if entry else last_segments(home).get(name.thread)
    return current is not None and current.follows(name)


def title_of(home: str, thread: str) -> str:
    return _titles(os.path.join(home, "session_index.jsonl")).get(thread, "")


def configured_provider(home: str) -> str:
    return string(_settings(os.path.join(home, "config.toml")).get("model_provider")) or DEFAULT_PROVIDER


def lacks_provider(home: str, provider: str) -> bool:
    """Whether we can see all of the settings, and none defines it."""
    if not provider or provider in _BUILT_IN_PROVIDERS or os.path.isdir(_SYSTEM_SETTINGS):
        return False
    files = {name: _settings(os.path.join(home, name)) for name in names_in(home) if name.endswith("config.toml")}
    if "config.toml" not in files or not all(files.values()):
        return False
    return not any(provider in each["providers"] for each in files.values())


def _database(home: str, stem: str) -> str:
    """The newest of the numbered files; empty if there is none."""
    moved = string(_settings(os.path.join(home, "config.toml")).get("sqlite_home"))
    if not moved and "CODEX_SQLITE_HOME" in os.environ and os.path.realpath(home) == os.path.realpath(default_home()):
        moved = os.environ["CODEX_SQLITE_HOME"]
    folder = os.path.join(home, os.path.expanduser(moved.replace("\0", "")))
    names = [name for name in names_in(folder) if re.fullmatch(rf"{stem}_\d+\.sqlite", name)]
    return os.path.join(folder, max(names, key=lambda name: (len(name), name))) if names else ""


def _query(path: str, query: str, *values: str) -> list[Any]:
    if not os.path.isfile(path):
        return []
    from ...storage.database import read_database

    with suppress(OSError, DoctorError), read_database(path) as database:
        return database.execute(query, values).fetchall()
    return []


def _text(value: object) -> str:
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else ""


@while_unchanged
def _cursors(path: str) -> dict[str, Anchor]:
    query = "SELECT thread_id, next_rollout_byte_offset, next_rollout_ordinal FROM thread_history_projection_state"
    return {_text(id): anchor for id, *place in _query(path, query) if (anchor := Anchor.of(*place))}


@while_unchanged
def _threads(path: str) -> dict[str, Indexed]:
    rows = _query(path, "SELECT id, rollout_path, model_provider FROM threads")
    return {_text(id): Indexed(_text(rollout), _text(provider)) for id, rollout, provider in rows if _text(rollout)}


@while_unchanged
def _titles(path: str) -> dict[str, str]:
    records = side_records(path, lambda record: "thread_name" in record)
    return {string(record.get("id")): string(record.get("thread_name")) for record in records}


@while_unchanged
def _settings(path: str) -> Record:
    """The few that concern us; empty if the file cannot be read."""
    with suppress(OSError, DoctorError, ValueError, RecursionError), open_source(path) as source:
        import tomllib

        settings = tomllib.loads(source.read(0, MAX_SIDE_FILE).decode("utf-8-sig"))
        names = dict.fromkeys(mapping(settings.get("model_providers")))
        return {"providers": names, **{key: settings.get(key) for key in ("model_provider", "sqlite_home")}}
    return {}
