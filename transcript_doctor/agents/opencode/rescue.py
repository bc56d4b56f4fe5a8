"""A document for OpenCode's own import, and the commands that import and resume it."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ...adapter.rescue import Draft, NewSession
from ...core.entry import SUMMARY, by_position
from ...values import Record, dig, string
from .assembly import assembled
from .conform import first_problem
from .document import document_lines
from .editor import set_tail
from .places import tree_of
from .renewal import Renewal
from .session import OpenCodeSession
from .shapes import PERMISSIONS
from .upgrade import upgraded

_NEW_DATABASE = "opencode-rescued.db"
_NO_TOKENS = {"input": 0, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}}


def for_todays_client(session: OpenCodeSession) -> OpenCodeSession:
    """A session of the old tree in the form of generation 2, if the user has moved on to version 2."""
    if session.generation != 1 or session.header.get("imports_as") != 2:
        return session
    messages = upgraded([session.record(row) | {"id": row.id} for row in session.entries])
    # A row of bookkeeping keeps the place of a message that has no counterpart, so that line numbers stay.
    rows = (new or {"id": row.id, "type": "idle"} for row, new in zip(session.entries, messages, strict=True))
    upgrade: OpenCodeSession = session.agent.read(
        replace(session.origin, source=assembled(session.header | {"generation": 2}, rows))
    )
    return upgrade


def new_session(draft: Draft[OpenCodeSession]) -> NewSession:
    return placed(draft, _messages(draft))


def _messages(draft: Draft[OpenCodeSession]) -> Iterator[Record]:
    """The chosen rows in the order in which they are stored. A summary needs the message that asked for it."""
    session, rows = draft.session, sorted(draft.rows, key=by_position)
    requests = {each.summary: each.request for each in session.summaries}
    last_summary = next((row for row in reversed(rows) if row.kind == SUMMARY), None)
    for row in rows:
        message = session.record(row) | {"id": row.id}
        if row.kind == SUMMARY:
            request = message if requests[row] is row else session.record(requests[row]) | {"id": requests[row].id}
            set_tail(request, rows[0].id if row is last_summary and row is not rows[0] else "")
            if request is not message:
                yield request
        elif "role" in message:  # This is the summary of a prompt's changes, or marks a compaction that never ended.
            message.pop("summary", None)
        yield message


def placed(draft: Draft[OpenCodeSession], messages: Iterable[Record]) -> NewSession:
    """The document lies beside the old store. The import puts the session in the folder in which it is run."""
    session, now = draft.session, int(time.time() * 1000)
    project = draft.project or session.project
    renewal = Renewal(draft, project, now)
    id = renewal.ids.session
    folder = os.path.dirname(tree_of(session.path) or os.path.abspath(session.path))
    path = os.path.join(folder, f"rescued-{id}.json")
    program = ["opencode"]
    notes = ["the import adds the session to the project of the folder in which you run it; then delete the document"]
    if dig(session.header, "damage", "pages"):
        database = os.path.join(folder, _NEW_DATABASE)
        program = ["env", f"OPENCODE_DB={database}", *program]
        notes.append(
            f"the damaged database cannot take it, so the commands use a new one, {database}; rescue your other "
            "sessions into it too, and keep OPENCODE_DB set"
        )
    verb = ["import"] if session.generation == 1 else ["session", "import"]
    lines = document_lines(_info(draft, id, project, now), renewal.renewed(messages))
    return NewSession(path, id, lines, [*program, "--session", id], notes, import_command=[*program, *verb, path])


def _info(draft: Draft[OpenCodeSession], id: str, project: str, now: int) -> Record:
    """The session's permissions come along, since some of them may forbid a tool."""
    old, generation = draft.session.header["info"], draft.session.generation
    info: Record = {"id": id, "projectID": "global", "title": draft.title, "time": {"created": now, "updated": now}}
    if generation == 1:
        info |= {"slug": string(old.get("slug")) or "rescued", "version": draft.session.writer, "directory": project}
    else:
        info |= {"cost": 0, "tokens": _NO_TOKENS, "location": {"directory": project}}
    rules = old.get("permission", old.get("permissions"))
    if not first_problem(rules, PERMISSIONS[generation]):
        info["permission" if generation == 1 else "permissions"] = rules
    return info
