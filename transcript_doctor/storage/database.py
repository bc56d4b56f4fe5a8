"""Other programs' SQLite databases. They are only ever read."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..errors import DoctorError


@contextmanager
def read_database(path: str) -> Iterator[sqlite3.Connection]:
    """One consistent view, with text as bytes. Any error of SQLite's becomes a `DoctorError`."""
    # With no write-ahead log nobody has it open, and `immutable` stops SQLite from creating one.
    at_rest = "" if os.path.exists(os.path.realpath(path) + "-wal") else "&immutable=1"
    try:
        with closing(sqlite3.connect(f"{Path(path).resolve().as_uri()}?mode=ro{at_rest}", uri=True)) as database:
            database.text_factory = bytes
            database.execute("BEGIN")
            yield database
    except sqlite3.Error as error:
        raise DoctorError(f"SQLite cannot read this database: {error}") from error
