"""Results of earlier runs, kept in an SQLite database in the user's cache folder.

Each result is stored with the observed calls that produced it, and with one digest of the options, our own code, those
calls' results and the result itself. A result is used only if that digest can be reproduced, so a stale or garbled
entry is simply a miss. No failure of the cache is ever an error.
"""

from __future__ import annotations

import json
import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cache
from typing import Any

import orjson

from .. import catalog
from ..observations import Call, Recording, digest_of, repeat
from ..system.files import create_private
from ..system.folders import cache_folder
from ..system.paths import working_folder

VERSION = 1  # of the stored format; a database of another version is replaced
FILE_NAME = "results.sqlite"

_LOCK_WAIT_SECONDS = 0.2
_TABLE = """CREATE TABLE IF NOT EXISTS results (
    context TEXT, path TEXT, code TEXT, calls TEXT, result TEXT, digest TEXT, PRIMARY KEY (context, path)
) WITHOUT ROWID"""

Row = tuple[str, str, str]  # the calls and the result as JSON, and the digest


class Cache:
    """The results for one set of options. What `put` is given is written when the `with` block ends."""

    def __init__(self, options: object) -> None:
        self._file = os.path.join(cache_folder(), FILE_NAME)
        self._code = _code_digest()
        self._context = digest_of((self._code, options))
        self._repeat = cache(repeat)  # Many sessions depend on the same index or settings file.
        self._stored: dict[str, Row] = {}
        self._new: dict[str, Row] = {}

    def __enter__(self) -> Cache:
        if os.path.isfile(self._file):
            with suppress(sqlite3.Error), closing(self._connect()) as database:
                query = "SELECT path, calls, result, digest FROM results WHERE context = ?"
                self._stored = {row[0]: row[1:] for row in database.execute(query, [self._context])}
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(sqlite3.Error, OSError):
            if self._new and not self._write():
                os.remove(self._file)
                self._write()

    def get(self, path: str) -> Any:
        """The result that was put for the file, if it still holds; otherwise None."""
        if row := self._stored.get(key := _key(path)):
            calls, result, digest = row
            with suppress(Exception):  # A garbled entry can fail in any way.
                digests = {call: self._repeat(call) for call in map(tuple, json.loads(calls))}
                if digest == self._digest(key, digests, result):
                    return json.loads(result)
        return None

    def put(self, path: str, result: object, recording: Recording) -> None:
        """`result` must be JSON data that holds no text of a conversation."""
        if recording.is_repeatable:
            key, text = _key(path), json.dumps(result)
            row = json.dumps(list(recording.digests)), text, self._digest(key, recording.digests, text)
            if row != self._stored.get(key):
                self._new[key] = row

    def _digest(self, key: str, digests: dict[Call, str], result: str) -> str:
        return digest_of((self._context, key, digests, result))

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._file, timeout=_LOCK_WAIT_SECONDS)

    def _write(self) -> bool:
        """Store the new results. Returns False if the file is corrupt or of another version, and must be replaced."""
        os.makedirs(os.path.dirname(self._file), mode=0o700, exist_ok=True)
        with suppress(FileExistsError):
            os.close(create_private(self._file))
        if not os.path.isfile(self._file):
            return False
        try:
            with closing(self._connect()) as database:
                if database.execute("PRAGMA user_version").fetchone()[0] not in (0, VERSION):
                    return False
                database.execute("PRAGMA synchronous = OFF")  # The digests reveal whatever a power cut garbles.
                with database:
                    self._update(database)
        except sqlite3.DatabaseError as error:
            return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_READONLY)
        return True

    def _update(self, database: sqlite3.Connection) -> None:
        """Add the new results, and drop those of other code and of files that are gone."""
        database.execute("BEGIN IMMEDIATE")
        database.execute(f"PRAGMA user_version = {VERSION}")
        database.execute(_TABLE)
        database.execute("DELETE FROM results WHERE code != ?", [self._code])
        gone = [row for row in database.execute("SELECT DISTINCT path FROM results") if not _still_exists(row[0])]
        database.executemany("DELETE FROM results WHERE path = ?", gone)
        rows = ((self._context, key, self._code, *row) for key, row in self._new.items())
        database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?)", rows)


def _key(path: str) -> str:
    """A relative path is stored with its working folder, since the recorded calls hold relative paths too."""
    return json.dumps([path] if os.path.isabs(path) else [working_folder(), path])


def _still_exists(key: str) -> bool:
    with suppress(ValueError, TypeError):
        return os.path.exists(os.path.join(*json.loads(key)))
    return False


def _code_digest() -> str:
    """A digest that changes with any file of ours, with Python, and with any package that is installed beside us."""
    package, libraries = os.path.dirname(catalog.__file__), os.path.dirname(os.path.dirname(orjson.__file__))
    statuses = [os.stat(libraries), *_statuses_below(package), *_statuses_below(catalog.data_folder())]
    return digest_of((VERSION, sys.version, [(each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in statuses]))


def _statuses_below(folder: str) -> Iterator[os.stat_result]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_file():
            yield entry.stat()
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _statuses_below(entry.path)
