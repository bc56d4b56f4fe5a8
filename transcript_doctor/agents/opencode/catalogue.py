"""Which sessions a database holds. Only the two small tables that describe sessions are read for this."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from ...errors import DoctorError
from ...observations import observed
from ...storage.status import note_content, stamp
from ...values import Record
from .assembly import parsed
from .detect import DETECTOR
from .tables import Row, Tables, number, open_tables, text

SESSION_TABLES = {1: "session", 2: "session_v2"}
MESSAGE_TABLES = {1: "message", 2: "session_message"}

# For each generation, the tables and columns without which a session cannot be read.
_NEEDED = {
    1: {
        "session": "id directory title time_updated",
        "message": "id session_id time_created data",
        "part": "id message_id session_id data",
    },
    2: {"session_v2": "id directory title time_updated", "session_message": "id session_id seq type data"},
}
_BRIEF = "id project_id parent_id directory title time_updated"
_IN_FULL = f"{_BRIEF} slug version revert permission time_created tokens_output"


class Copy(NamedTuple):
    """A session as one generation of OpenCode holds it."""

    generation: int
    info: Record
    output_tokens: float = 0

    @property
    def updated(self) -> float:
        """In milliseconds since the epoch."""
        return float(self.info["time"]["updated"])


def generations_in(tables: Tables, path: str) -> list[int]:
    """Empty for another program's database. Raises `DoctorError` for one of OpenCode whose schema is unknown."""
    present = [generation for generation, table in SESSION_TABLES.items() if tables.has(table)]
    is_named = DETECTOR.is_database_name(os.path.basename(path))
    if not is_named and not any(tables.has(SESSION_TABLES[each], "project_id", "slug") for each in present):
        return []
    for generation in present or [1]:
        for table, columns in _NEEDED[generation].items():
            if not tables.has(table, *columns.split()):
                raise DoctorError(
                    f"unknown OpenCode database schema: it has no `{table}` table with {', '.join(columns.split())}, "
                    "as releases 1.2 to 2.2.5 have. Nothing in it was checked"
                )
    return present


def all_copies(tables: Tables, generations: list[int]) -> dict[str, list[Copy]]:
    """The copies of each session by its id, the newest first, with only the facts that a list needs."""
    copies: dict[str, list[Copy]] = {}
    for generation in generations:
        table = SESSION_TABLES[generation]
        found = {text(row["id"]): _copy(generation, row) for row in tables.rows(table, _BRIEF)}
        if table in tables.damaged:  # Its messages still name a session whose own row cannot be read.
            query = f"SELECT DISTINCT session_id FROM {MESSAGE_TABLES[generation]}"
            for id in {text(id) for (id,) in tables.evidence(query) or ()} - found.keys():
                found[id] = _from_events(tables, generation, id)
        for id, copy in found.items():
            copies.setdefault(id, []).append(copy)
    return {id: _newest_first(each) for id, each in copies.items() if id}


def copies_of(tables: Tables, generations: list[int], id: str) -> list[Copy]:
    """The copies of one session, the newest first."""
    copies = []
    for generation in generations:
        table = SESSION_TABLES[generation]
        any_message = f"SELECT 1 FROM {MESSAGE_TABLES[generation]} WHERE session_id = ? LIMIT 1"
        if rows := tables.rows(table, _IN_FULL, "id", id):
            copies.append(_copy(generation, rows[0]))
        elif table in tables.damaged and tables.evidence(any_message, id):
            copies.append(_from_events(tables, generation, id))
    return _newest_first(copies)


def _newest_first(copies: list[Copy]) -> list[Copy]:
    """Version 2 keeps the time of a session that it copies, and then its copy is the one in use."""
    return sorted(copies, key=lambda copy: (copy.updated, copy.generation), reverse=True)


def _copy(generation: int, row: Row) -> Copy:
    names = {"id": "id", "projectID": "project_id", "parentID": "parent_id"}
    names |= {name: name for name in ("directory", "title", "slug", "version")}
    info: Record = {key: value for key, column in names.items() if (value := text(row.get(column)))}
    info["time"] = {"created": number(row.get("time_created")), "updated": number(row["time_updated"])}
    for key in ("revert", "permission"):
        if isinstance(row.get(key), bytes) and (wrapped := parsed(b'{"value":%s}' % row[key])):
            info[key] = wrapped["value"]
    return Copy(generation, info, number(row.get("tokens_output")))


def _from_events(tables: Tables, generation: int, id: str) -> Copy:
    query = "SELECT data FROM event WHERE aggregate_id = ? AND type LIKE 'session.%' ORDER BY seq DESC LIMIT 1"
    events = (parsed(data) or {} for (data,) in tables.evidence(query, id) or ())
    info: Record = next((event["info"] for event in events if isinstance(event.get("info"), dict)), {})
    times = info["time"] if isinstance(info.get("time"), dict) else {}
    return Copy(generation, {**info, "id": id, "time": {key: number(times.get(key)) for key in ("created", "updated")}})


@observed
def ids_in(database: str) -> dict[str, int]:
    """The generation of each session's newest copy, the newest session first. Empty if nothing can be read."""
    note_content(database)
    note_content(database + "-wal")
    return _ids_in(database, stamp(database), stamp(database + "-wal"))


@lru_cache(maxsize=4)
def _ids_in(database: str, *_stamps: object) -> dict[str, int]:
    """Each session of an old tree asks for this, so it is kept for as long as the files have the same stamps."""
    if os.path.isfile(database):
        with suppress(OSError, DoctorError), open_tables(database) as tables:
            newest = [copies[0] for copies in all_copies(tables, generations_in(tables, database)).values()]
            return {copy.info["id"]: copy.generation for copy in _newest_first(newest)}
    return {}
