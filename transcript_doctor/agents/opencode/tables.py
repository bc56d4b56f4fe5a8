"""Guarded access to OpenCode's database. It also holds credentials, which SQLite itself is told never to read."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ...storage.database import read_database

READABLE_TABLES = frozenset(
    {"session", "message", "part", "event", "event_sequence"}
    | {"session_v2", "session_message", "session_part", "blob", "blob_ref"}
    | {"migration", "data_migration", "__drizzle_migrations"}
    | {"sqlite_master", "sqlite_schema"}
)
_HARMLESS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_TRANSACTION)

Row = dict[str, Any]  # by column name; text is given as bytes


@contextmanager
def open_tables(path: str) -> Iterator[Tables]:
    with read_database(path) as connection:
        connection.set_authorizer(_authorize)
        yield Tables(connection)


def _authorize(action: int, first: str | None, *_: str | None) -> int:
    """`first` is the table of a read, or the name of a pragma. A view or a trigger is held to the same list."""
    is_allowed = (
        action in _HARMLESS
        or (action == sqlite3.SQLITE_READ and first in READABLE_TABLES)
        or (action == sqlite3.SQLITE_PRAGMA and first == "table_info")
    )
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY


class Tables:
    """Reads rows so that a damaged page costs only the rows that lie on it."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self.columns = {
            table: [text(row[1]) for row in connection.execute(f"PRAGMA table_info({table})")]
            for table in READABLE_TABLES
        }
        # For each table in which a damaged page was met, how many rows are known to lie on such pages.
        self.damaged: dict[str, int] = {}

    def has(self, table: str, *columns: str) -> bool:
        return bool(self.columns[table]) and set(columns) <= set(self.columns[table])

    def rows(self, table: str, columns: str, key: str = "", value: str = "") -> list[Row]:
        """The rows whose column `key` has this value, or all rows if there is no key, in the order of their writing.

        Those of `columns` that the table does not have are left out.
        """
        names = [name for name in columns.split() if name in self.columns[table]]
        select = f"SELECT rowid, {', '.join(names)} FROM {table}"
        where, values = (f" WHERE {key} = ?", (value,)) if key else ("", ())
        try:
            found = self.connection.execute(select + where, values).fetchall()
        except sqlite3.DatabaseError as error:
            self._note_damage(table, error)
            found = self._around_damage(table, select, where, values)
        return [dict(zip(names, row[1:], strict=True)) for row in sorted(found, key=lambda row: row[0])]

    def _around_damage(self, table: str, select: str, where: str, values: tuple[str, ...]) -> list[Any]:
        """An index names the rows, which are then read one by one. If the index is the damaged part, it is not used."""
        try:
            numbers = self.connection.execute(f"SELECT rowid FROM {table}{where}", values).fetchall()
        except sqlite3.DatabaseError:
            ends = (self.stream(table, f"{select} NOT INDEXED{where} ORDER BY rowid {way}", *values) for way in _WAYS)
            return list({row[0]: row for end in ends for row in end}.values())
        found = [row for (number,) in numbers for row in self.stream(table, f"{select} WHERE rowid = ?", number)]
        self.damaged[table] += len(numbers) - len(found)
        return found

    def stream(self, table: str, query: str, *values: object) -> Iterator[Any]:
        """The rows of a query on the table, up to the first damaged page."""
        try:
            yield from self.connection.execute(query, values)
        except sqlite3.DatabaseError as error:
            self._note_damage(table, error)

    def evidence(self, query: str, *values: object) -> list[Any] | None:
        """The rows of a query on a table that a resume does not read; None if that table is missing or damaged."""
        with suppress(sqlite3.DatabaseError):
            return self.connection.execute(query, values).fetchall()
        return None

    def _note_damage(self, table: str, error: sqlite3.DatabaseError) -> None:
        """Any other error, such as a lock or a refusal of the authorizer, is raised again."""
        if getattr(error, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_CORRUPT:
            raise error
        self.damaged.setdefault(table, 0)


_WAYS = ("ASC", "DESC")


def text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else ""


def number(value: object) -> float:
    return value if isinstance(value, int | float) and 0 < value < 1e15 else 0
