"""A new Copilot CLI session, made of the events of an old one."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator

from ...adapter.rescue import Draft, NewSession, as_line
from ...core.entry import RESULT
from ...storage import splice
from ...values import Record, new_id, timestamp
from .detect import EVENTS, id_in_path
from .home import sessions_folder
from .session import CopilotSession


def new_session(draft: Draft[CopilotSession]) -> NewSession:
    return placed(draft, _events(draft))


def placed(draft: Draft[CopilotSession], events: Iterable[Record]) -> NewSession:
    """A session of these events, each under the one before it, where the client finds it."""
    session, now = draft.session, timestamp(time.time())
    top, project = os.path.dirname(os.path.abspath(session.path)), draft.project or session.project
    notes = ["not carried over: checkpoints, plans, the session's own files, subagents' events and usage totals"]
    if id_in_path(session.path):
        top = os.path.dirname(top)
    elif draft.project:
        top = sessions_folder()
    elif os.path.basename(top) != "session-state":  # where early releases kept the file itself
        notes.append("it lies outside Copilot CLI's folders; --project puts it where the client finds it")
    folder = os.path.join(top, draft.id)
    facts = {"id": draft.id, **({"cwd": project} if project else {}), "name": draft.title, "user_named": True}
    facts |= {"summary_count": 0, "created_at": now, "updated_at": now}
    workspace = b"".join(b"%s: %s\n" % (key.encode(), splice.encode(value)) for key, value in facts.items())
    lines = map(as_line, _linked(start_event(session, draft.id, now, project), events))
    side_files = [(os.path.join(folder, "workspace.yaml"), workspace)]
    return NewSession(
        os.path.join(folder, EVENTS), draft.id, lines, ["copilot", f"--resume={draft.id}"], notes, side_files
    )


def start_event(session: CopilotSession, id: str, time: str, project: str) -> Record:
    data = {"sessionId": id, "version": 1, "producer": "copilot-agent", "copilotVersion": session.writer or "1.0.0"}
    data |= {"startTime": time, **({"context": {"cwd": project}} if project else {})}
    if isinstance(model := session.start.get("selectedModel"), str):
        data["selectedModel"] = model
    return {"type": "session.start", "data": data, "id": new_id("start", id), "timestamp": time, "parentId": None}


def _linked(start: Record, events: Iterable[Record]) -> Iterator[Record]:
    yield start
    parent = start["id"]
    for event in events:
        yield event | {"parentId": parent}
        parent = event["id"]


def _events(draft: Draft[CopilotSession]) -> Iterator[Record]:
    session = draft.session
    for row in draft.rows:
        # The client shows a tool on the screen only from the event that began it.
        began = session.tool_starts.get(row.tools[0]) if row.kind == RESULT else None
        for each in (began, row) if began and began.start < row.start else (row,):
            yield session.record(each) | {"id": new_id(draft.id, row.start, each.start)}
