"""OpenClaw's SQLite store. It also holds credentials, so only the tables that are named here are ever read."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from typing import Any

from ...core.blocks import content_blocks, gist
from ...errors import DoctorError
from ...storage import salvage
from ...storage.compressed import decompress
from ...storage.database import read_database
from ...storage.lines import MAX_LINE
from ...storage.source import FileSource, open_source
from ...values import dig, string
from .detect import DATABASE_NAME
from .places import artifacts_of
from .runs import Run, runs_in
from .session import UNPACKABLE, Listed, StoredOrigin

NEWEST_SCHEMA = 23  # the `user_version` of the newest database that was tested
_COLUMNS = {"session_id", "seq", "event_json"}
_MAX_ARCHIVE = 256 << 20
_READ_ONLY = (
    "repair does not write to OpenClaw's database, which a running gateway owns; `rescue` writes a session to import"
)

Event = tuple[int, bytes]  # its `seq` and its JSON


def sessions(path: str) -> Iterator[StoredOrigin]:
    """Yield the sessions in the database. Another program's database has none."""
    with read_database(path) as connection:
        columns = {_text(row[1]) for row in connection.execute("PRAGMA table_info(transcript_events)")}
        if not columns and os.path.basename(path) != DATABASE_NAME:
            return
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if not columns >= _COLUMNS:
            raise DoctorError(
                f"unknown OpenClaw database schema (version {version}; version {NEWEST_SCHEMA} is known): "
                f"it has no `transcript_events` table with {', '.join(sorted(_COLUMNS))}. Nothing in it was checked"
            )
        yield from _Store(connection, path, "event_zstd" in columns).sessions(version)


class _Store:
    def __init__(self, connection: sqlite3.Connection, path: str, compresses: bool) -> None:
        self.connection = connection
        self.path = path
        self.packed = "CAST(event_zstd AS BLOB)" if compresses else "NULL"

    def sessions(self, schema_version: int) -> Iterator[StoredOrigin]:
        listed = self._listed()
        cold = {_text(id) for (id,) in self._evidence("SELECT session_id FROM session_transcript_cold_archives")}
        ids = {_text(id) for (id,) in self.connection.execute("SELECT DISTINCT session_id FROM transcript_events")}
        for id in sorted((ids | cold | {id for id, each in listed.items() if each.entry}) - {""}):
            is_cold = id in cold and id not in ids
            lines, numbers = BytesIO(), []
            for number, event in self._archived_events(id) if is_cold else self._events(id):
                lines.write(_as_line(event))
                numbers.append(number)
            yield StoredOrigin(
                self.path,
                FileSource(lines),
                _READ_ONLY,
                key=id,
                row_numbers=numbers,
                listed=listed.get(id, Listed()),
                runs=[*self._runs(id), *self._queued(id)] if numbers or not is_cold else (),
                is_cold=is_cold,
                schema_version=schema_version,
                active_lines=None if is_cold else self._active_lines(id, numbers),
            )

    def _evidence(self, query: str, *values: object) -> Iterator[Any]:
        """The rows of a table other than the transcript's. One that is missing or corrupt costs only its evidence."""
        with suppress(sqlite3.DatabaseError):
            yield from self.connection.execute(query, values)

    def _events(self, id: str) -> Iterable[Event]:
        fields = f"coalesce(CAST(seq AS INTEGER), 0), CAST(event_json AS BLOB), {self.packed}"
        query = f"SELECT {fields} FROM transcript_events WHERE session_id = ? ORDER BY seq"
        for number, text, packed in self.connection.execute(query, (id,)):
            yield number, (_unpacked(packed, MAX_LINE) or UNPACKABLE) if text is None else text

    def _archived_events(self, id: str) -> Iterable[Event]:
        """Cold storage is a compressed file of the table's rows, or that file's bytes in the database."""
        query = "SELECT archive_name, archive_blob FROM session_transcript_cold_archives WHERE session_id = ?"
        for name, packed in self._evidence(query, id):
            path = os.path.join(artifacts_of(self.path), "cold", os.path.basename(_text(name)))
            if packed is None:
                with suppress(OSError, ValueError, DoctorError), open_source(path) as source:
                    packed = source.read(0, _MAX_ARCHIVE)
            for record in map(salvage.record_in, BytesIO(_unpacked(packed, _MAX_ARCHIVE))):
                number, event = dig(record, "row", "seq"), dig(record, "row", "event_json")
                if record.get("kind") == "event" and type(number) is int and isinstance(event, str):
                    yield number, event.encode(errors="replace")

    def _listed(self) -> dict[str, Listed]:
        listed, current = {}, {}
        for key, text in self._evidence("SELECT session_key, CAST(entry_json AS BLOB) FROM session_nodes"):
            entry = salvage.record_in(text or b"")
            if id := string(entry.get("sessionId")):
                listed[id], current[key] = Listed(_text(key), entry), id
        for id, key in self._evidence("SELECT session_id, session_key FROM session_windows"):
            listed.setdefault(_text(id), Listed(_text(key), {}, current.get(key, "")))
        return listed

    def _active_lines(self, id: str, numbers: list[int]) -> list[int] | None:
        query = "SELECT indexed_seq, needs_rebuild FROM session_transcript_index_state WHERE session_id = ?"
        if not numbers or list(self._evidence(query, id)) != [(numbers[-1], 0)]:
            return None
        fields = "coalesce(CAST(active_position AS INTEGER), 0), event_seq, context_eligible"
        query = f"SELECT {fields} FROM session_transcript_active_events WHERE session_id = ? ORDER BY 1"
        try:
            active = self.connection.execute(query, (id,)).fetchall()
        except sqlite3.DatabaseError:  # An unreadable index must not be mistaken for an empty one.
            return None
        if any(eligible is None for *_, eligible in active):
            return None
        # Each row follows the one at the position before it, so a gap cuts off all that lies above.
        start = max((at for at in range(1, len(active)) if active[at][0] != active[at - 1][0] + 1), default=0)
        lines = {number: line for line, number in enumerate(numbers, 1)}
        return [lines[number] for _, number, _ in active[start:] if number in lines]

    def _runs(self, id: str) -> list[Run]:
        query = "SELECT CAST(event_json AS BLOB) FROM trajectory_runtime_events WHERE session_id = ?"
        return runs_in((salvage.record_in(text or b"") for (text,) in self._evidence(query, id)), id)

    def _queued(self, id: str) -> Iterator[Run]:
        fields = "run_id, idempotency_key, CAST(message_json AS BLOB), accepted_at / 1000.0"
        waiting = (
            "session_id = ? AND state != 'cancelled' AND consumed_event_id IS NULL AND accepted_at BETWEEN 0 AND 1e14"
        )
        query = f"SELECT {fields} FROM session_pending_inputs WHERE {waiting} ORDER BY accepted_at"
        for run, key, message, seconds in self._evidence(query, id):
            text = gist(content_blocks(salvage.record_in(message or b"").get("content"), "user", ()))
            if text and _text(key):
                yield Run(_text(run), [text], seconds, seconds, _text(key))


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else ""


def _as_line(event: bytes) -> bytes:
    """The event as exactly one line. The line is never blank, and it parses only if the event does."""
    return (event.replace(b"\n", b"\r") if event.strip() else b"(nothing legible)") + b"\n"


def _unpacked(packed: object, limit: int) -> bytes:
    """The decompressed bytes; empty if the data is damaged."""
    unpacked = BytesIO()
    try:
        decompress(BytesIO(packed if isinstance(packed, bytes) else b""), unpacked, limit)
    except DoctorError:
        return b""
    return unpacked.getvalue()
