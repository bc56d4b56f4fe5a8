"""OpenClaw's SQLite store. It also holds credentials, so it is opened read-only and only two tables are read."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO

import orjson

from ...errors import DoctorError
from ...storage.compressed import decompress
from ...storage.database import read_database
from ...storage.lines import MAX_LINE
from ...storage.source import FileSource
from ...values import Record, dig, string
from .home import DATABASE_NAME, StoredSession

KNOWN_VERSION = 23
_COLUMNS = {"session_id", "seq", "event_json"}


def sessions(path: str) -> Iterator[StoredSession]:
    """None for another program's database."""
    with read_database(path) as database:
        yield from _sessions(database, path)


def _sessions(database: sqlite3.Connection, path: str) -> Iterator[StoredSession]:
    columns = {row[1].decode(errors="replace") for row in database.execute("PRAGMA table_info(transcript_events)")}
    if not columns and os.path.basename(path) != DATABASE_NAME:
        return
    if not columns >= _COLUMNS:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        raise DoctorError(
            f"unknown OpenClaw database schema (version {version}; version {KNOWN_VERSION} is known): "
            f"it has no `transcript_events` table with {', '.join(sorted(_COLUMNS))}. Nothing in it was checked"
        )
    counters = _counters(database)
    ids = {id for (id,) in database.execute("SELECT DISTINCT CAST(session_id AS TEXT) FROM transcript_events") if id}
    packed = "CAST(event_zstd AS BLOB)" if "event_zstd" in columns else "NULL"
    fields = f"CAST(seq AS INTEGER), CAST(event_json AS BLOB), {packed}"
    query = f"SELECT {fields} FROM transcript_events WHERE session_id = ? ORDER BY seq"
    for id in sorted({id.decode(errors="replace") for id in ids} | counters.keys()):
        lines, sequence = BytesIO(), []
        for number, text, compressed in database.execute(query, (id,)):
            lines.write((_unpack(compressed) if text is None else text).replace(b"\n", b" ") + b"\n")
            sequence.append(number)
        why = "repair does not write to OpenClaw's database, which a running gateway owns"
        yield StoredSession(path, FileSource(lines), why, key=id, row_numbers=sequence, counters=counters.get(id, {}))


def _unpack(compressed: bytes | None) -> bytes:
    unpacked = BytesIO()
    try:
        decompress(BytesIO(compressed or b""), unpacked, MAX_LINE)
    except DoctorError:
        return b"(a row that does not decompress)"
    return unpacked.getvalue()


def _counters(database: sqlite3.Connection) -> dict[str, Record]:
    counters = {}
    with suppress(sqlite3.OperationalError):
        for (text,) in database.execute("SELECT entry_json FROM session_nodes"):
            with suppress(orjson.JSONDecodeError):
                entry = orjson.loads(text)
                if id := string(dig(entry, "sessionId")):
                    counters[id] = entry
    return counters
