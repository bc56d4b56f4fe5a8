"""A new database that holds one redacted session, since OpenClaw reads the same rows differently in a file."""

from __future__ import annotations

import sqlite3
from contextlib import closing

from .session import StoredOrigin

_TABLES = """
CREATE TABLE transcript_events (session_id, seq, event_json);
CREATE TABLE session_transcript_index_state (session_id, indexed_seq, needs_rebuild);
CREATE TABLE session_transcript_active_events (session_id, active_position, event_seq, context_eligible);
"""


def database_of(origin: StoredOrigin, lines: bytes) -> bytes:
    """`lines` has one for each of the origin's rows. Only their numbers and their index come from the origin."""
    numbers = origin.row_numbers
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(_TABLES)
        events = zip(numbers, lines.split(b"\n"), strict=False)
        database.executemany("INSERT INTO transcript_events VALUES ('s', ?, CAST(? AS TEXT))", events)
        if origin.active_lines is not None:
            active = enumerate(numbers[line - 1] for line in origin.active_lines)
            database.executemany("INSERT INTO session_transcript_active_events VALUES ('s', ?, ?, 1)", active)
            database.execute("INSERT INTO session_transcript_index_state VALUES ('s', ?, 0)", numbers[-1:])
        database.commit()
        return database.serialize()
