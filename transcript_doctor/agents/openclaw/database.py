"""OpenClaw's SQLite store. It also holds credentials, so it is opened read-only and only two tables are read."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from io import BytesIO
from pathlib import Path

import orjson

from ...core.entry import DoctorError, Record
from ...core.session import dig, string
from ...storage.compressed import decompress
from ...storage.lines import MAX_LINE
from ...storage.source import FileSource, Source
from ..pi import Pi

NAME = "openclaw-agent.sqlite"
KNOWN_VERSION = 23
_COLUMNS = {"session_id", "seq", "event_json"}


def sessions(path: str, read: Callable[[Source], Pi]) -> Iterator[Pi]:
    """Each session as a transcript with one line for each event; none for another program's database."""
    # With no write-ahead log nobody has it open, and `immutable` stops SQLite from creating one.
    at_rest = "" if os.path.exists(os.path.realpath(path) + "-wal") else "&immutable=1"
    try:
        with closing(sqlite3.connect(f"{Path(path).resolve().as_uri()}?mode=ro{at_rest}", uri=True)) as database:
            database.text_factory = bytes
            database.execute("BEGIN")
            yield from _sessions(database, os.path.basename(path), read)
    except sqlite3.Error as error:
        raise DoctorError(f"SQLite cannot read this database: {error}") from error


def _sessions(database: sqlite3.Connection, name: str, read: Callable[[Source], Pi]) -> Iterator[Pi]:
    columns = {row[1].decode(errors="replace") for row in database.execute("PRAGMA table_info(transcript_events)")}
    if not columns and name != NAME:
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
        transcript = read(FileSource(lines))
        transcript.format, transcript.agent = "openclaw", "OpenClaw"
        transcript.session, transcript.sequence, transcript.counters = id, sequence, counters.get(id, {})
        transcript.read_only = "repair does not write to OpenClaw's database, which a running gateway owns"
        yield transcript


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
