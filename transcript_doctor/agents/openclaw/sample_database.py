"""A new database that holds one redacted session, since OpenClaw reads the same rows differently in a file."""

from __future__ import annotations

import sqlite3
from contextlib import closing

from .session import StoredSession

_TABLES = """
CREATE TABLE transcript_events (session_id, seq, event_json);
CREATE TABLE session_transcript_index_state (session_id, indexed_seq, needs_rebuild);
CREATE TABLE session_transcript_active_events (session_id, active_position, event_seq, context_eligible);
"""


def database_of(session: StoredSession, lines: bytes) -> bytes:
    """The bytes of a database with one row for each of `lines`.

    Only the row numbers and the index are copied from the session.
    """
    numbers, active_ids = session.origin.row_numbers, session.origin.active_ids
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(_TABLES)
        events = zip(numbers, lines.split(b"\n"), strict=False)
        database.executemany("INSERT INTO transcript_events VALUES ('s', ?, CAST(? AS TEXT))", events)
        if active_ids is not None:
            by_id = {row.id: numbers[row.line - 1] for row in session.entries}
            active = enumerate(by_id[id] for id in active_ids if id in by_id)
            database.executemany("INSERT INTO session_transcript_active_events VALUES ('s', ?, ?, 1)", active)
            database.execute("INSERT INTO session_transcript_index_state VALUES ('s', ?, 0)", numbers[-1:])
        database.commit()
        return database.serialize()
