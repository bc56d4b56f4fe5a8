"""A store for the scratch home of `verify` that holds one session, damage included, and nothing else of the user's."""

from __future__ import annotations

import os
import sqlite3
from contextlib import closing

from ...adapter.driver import Scratch
from ...storage.side_files import names_in
from ...storage.source import open_source
from .catalogue import SESSION_TABLES
from .places import id_in_name, tree_of
from .session import OpenCodeSession
from .tables import Tables, open_tables

_SCHEMA = """
SELECT sql FROM sqlite_master WHERE type IN ('table', 'index') AND sql IS NOT NULL AND name NOT LIKE 'sqlite_%'
ORDER BY type != 'table'
"""
_BOOKKEEPING = ("migration", "data_migration", "__drizzle_migrations")  # Without it the client would migrate again.
# For each generation, the tables that hold a session, each with the column that names the session.
_TABLES = {
    1: {"session": "id", "message": "session_id", "part": "session_id"},
    2: {"session_v2": "id", "session_message": "session_id", "session_part": "session_id"},
}
_LAST_EVENT = "aggregate_id = ? ORDER BY seq DESC LIMIT 1"  # It is enough to show a counter that is behind.
_LEADING_OUTSIDE = ("workspace_id", "parent_id", "share_url", "time_suspended")


def copy_rows(session: OpenCodeSession, path: str, project: str) -> None:
    """The new database has the tables of the old one, but rows only for this session, which now lies in `project`."""
    os.makedirs(os.path.dirname(path))
    with open_tables(session.path) as old, closing(sqlite3.connect(path)) as new, new:
        old.connection.text_factory = lambda raw: raw.decode(errors="replace")
        new.execute("BEGIN")
        for (statement,) in old.connection.execute(_SCHEMA).fetchall():
            new.execute(statement)
        for table in _BOOKKEEPING:
            _copy(old, new, table, "1")
        for table, column in {**_TABLES[session.generation], "event_sequence": "aggregate_id"}.items():
            _copy(old, new, table, f"{column} = ?", session.id)
        _copy(old, new, "event", _LAST_EVENT, session.id)
        if session.generation == 2 and old.has("blob_ref"):
            _copy(old, new, "blob", "hash IN (SELECT hash FROM blob_ref WHERE session_id = ?)", session.id)
        table = SESSION_TABLES[session.generation]
        cleared = "".join(f", {column} = NULL" for column in _LEADING_OUTSIDE if old.has(table, column))
        new.execute(f"UPDATE {table} SET directory = ?, project_id = 'global'{cleared}", (project,))
        if new.execute("SELECT 1 FROM sqlite_master WHERE name = 'project'").fetchone():
            columns = "id, worktree, sandboxes, time_created, time_updated"
            new.execute(f"INSERT INTO project ({columns}) VALUES ('global', '/', '[]', 0, 0)")


def _copy(old: Tables, new: sqlite3.Connection, table: str, condition: str, *values: str) -> None:
    if old.has(table):
        rows = old.connection.execute(f"SELECT * FROM {table} WHERE {condition}", values)
        new.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(old.columns[table]))})", rows)


def copy_tree(session: OpenCodeSession, scratch: Scratch, storage: str) -> None:
    old, info = tree_of(session.path), session.header["info"] | {"directory": scratch.project, "projectID": "global"}
    scratch.write_json(os.path.join(storage, "session", "global", f"{session.id}.json"), info)
    messages = os.path.join("message", session.id)
    parts = (os.path.join("part", id_in_name(name)) for name in names_in(os.path.join(old, messages)))
    for folder in (messages, *parts):
        for name in (name for name in names_in(os.path.join(old, folder)) if name.endswith(".json")):
            with open_source(os.path.join(old, folder, name)) as source:
                scratch.copy(source, os.path.join(storage, folder, name))
