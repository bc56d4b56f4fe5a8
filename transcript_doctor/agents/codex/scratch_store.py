"""An index for the scratch home of `verify` that knows one thread. Codex's own index is only read."""

from __future__ import annotations

import os
import sqlite3
from contextlib import closing

from ...storage.database import read_database
from .state import database_named

# Without these rows Codex would build the index anew. No other table is read, since some hold credentials.
_BOOKKEEPING = ("_sqlx_migrations", "backfill_state")
_SCHEMA = "SELECT sql FROM sqlite_master WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite_%' ORDER BY type != 'table'"


def copy_index(home: str, scratch_home: str, thread: str, rollout: str, project: str) -> None:
    """In the copy, the thread's row names this rollout and this project, so that nothing leads out of the scratch."""
    path = database_named(home, "state")
    with (
        read_database(path) as index,
        closing(sqlite3.connect(os.path.join(scratch_home, os.path.basename(path)))) as copy,
    ):
        index.text_factory = lambda raw: raw.decode(errors="replace")
        for (statement,) in index.execute(_SCHEMA).fetchall():
            copy.execute(statement)
        tables = {name for (name,) in copy.execute("SELECT name FROM sqlite_master")}
        rows = {table: index.execute(f"SELECT * FROM {table}").fetchall() for table in _BOOKKEEPING if table in tables}
        rows["threads"] = index.execute("SELECT * FROM threads WHERE id = ?", (thread,)).fetchall()
        for table, values in rows.items():
            for row in values:
                copy.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        copy.execute("UPDATE threads SET rollout_path = ?", (rollout,))
        if copy.execute("SELECT 1 FROM pragma_table_info('threads') WHERE name = 'cwd'").fetchone():
            copy.execute("UPDATE threads SET cwd = ?", (project,))
        copy.commit()
