"""A seeded OpenCode database with many sessions, whose `event` table can be made far larger than the rest."""

from __future__ import annotations

import json
import random
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE session (id text PRIMARY KEY, project_id, parent_id, slug, directory, title, version, tokens_output,
    time_created, time_updated);
CREATE TABLE message (id text PRIMARY KEY, session_id text, time_created integer, data text);
CREATE INDEX message_session_time_created_id_idx ON message (session_id, time_created, id);
CREATE TABLE part (id text PRIMARY KEY, message_id text, session_id text, data text);
CREATE INDEX part_message_id_id_idx ON part (message_id, id);
CREATE INDEX part_session_idx ON part (session_id);
CREATE TABLE event_sequence (aggregate_id text PRIMARY KEY, seq integer);
CREATE TABLE event (aggregate_id text, seq integer, type text, data text);
CREATE UNIQUE INDEX event_aggregate_seq_idx ON event (aggregate_id, seq);
"""
_TURNS = 10
_START = 1_760_000_000_000
_WORDS = ["the", "cart", "total", "returns", "a", "price", "for", "each", "item", "in", "order", "test"]
_TOKENS = {"input": 900, "output": 100, "reasoning": 0, "cache": {"read": 0, "write": 0}}
_MODEL = {"providerID": "anthropic", "modelID": "claude-sonnet-4-6"}

Json = dict[str, Any]


def session_id(number: int) -> str:
    return f"ses_{number:012x}AAAAAAAAAAAAAA"


def write(path: Path, sessions: int) -> None:
    """Write the sessions, each of ten turns, with an empty `event` table."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(_SCHEMA)
        for number in range(sessions):
            id, time = session_id(number), _START + 60_000 * number
            facts = str(path.parent), f"Task {number}", "1.19.5", 100 * _TURNS, time, time
            database.execute("INSERT INTO session VALUES (?, 'global', NULL, 's', ?, ?, ?, ?, ?, ?)", (id, *facts))
            for at, (message, parts) in enumerate(_messages(number)):
                key, data = f"msg_{number:06}{at:03}", json.dumps(message | {"time": {"created": time + at}})
                database.execute("INSERT INTO message VALUES (?, ?, ?, ?)", (key, id, time + at, data))
                rows = ((f"prt{key[3:]}{place}", key, id, json.dumps(part)) for place, part in enumerate(parts))
                database.executemany("INSERT INTO part VALUES (?, ?, ?, ?)", rows)


def _messages(number: int) -> Iterator[tuple[Json, list[Json]]]:
    chance = random.Random(number)
    for turn in range(_TURNS):
        prompt, reply = ({"type": "text", "text": " ".join(chance.choices(_WORDS, k=size))} for size in (30, 300))
        yield {"role": "user", "agent": "build", "model": _MODEL}, [prompt]
        spent = {"cost": 0, "tokens": _TOKENS}
        facts = {"parentID": f"msg_{number:06}{2 * turn:03}", "path": {"cwd": "/", "root": "/"}, "finish": "stop"}
        parts: list[Json] = [{"type": "step-start"}, reply, {"type": "step-finish", "reason": "stop", **spent}]
        yield {"role": "assistant", "agent": "build", "mode": "build", **_MODEL, **spent, **facts}, parts


def add_events(path: Path, size: int) -> None:
    """Log about `size` bytes of events: each prompt many times over with a diff, as the client does after edits."""
    diff = json.dumps({"summary": {"diffs": [{"patch": "+ a line of code\n" * 500}]}})
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        ids = [id for (id,) in database.execute("SELECT id FROM session")]
        each = max(1, size // len(diff) // len(ids))
        for id in ids:
            events = ((id, seq, f'{{"sessionID": "{id}", "info": {diff}}}') for seq in range(each))
            database.executemany("INSERT INTO event VALUES (?, ?, 'message.updated.1', ?)", events)
            database.execute("INSERT INTO event_sequence VALUES (?, ?)", (id, each - 1))
