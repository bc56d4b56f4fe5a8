"""A chain of rows as the lines of a new session in pi's format."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from ...adapter.rescue import Draft, NewSession, as_line
from ...core.entry import ASIDE, ERROR, HIDDEN, SENT, UNREADABLE, Entry
from ...storage import salvage, splice
from ...values import new_id, timestamp
from .projects import folder_name, is_project_folder, lost_project
from .session import EDIT, LEAF, PiSession

Lines = Callable[[str, str], Iterable[bytes]]  # given the project's folder and the time


def new_session(draft: Draft[PiSession]) -> NewSession:
    return placed(draft, partial(new_lines, draft))


def placed(draft: Draft[PiSession], lines: Lines) -> NewSession:
    """A session of these lines, where the client finds it."""
    project = draft.project or draft.session.project or lost_project(draft.session)
    folder = os.path.dirname(os.path.abspath(draft.session.path))
    if draft.project and is_project_folder(folder):
        folder = os.path.join(os.path.dirname(folder), folder_name(project))
    now = timestamp(time.time())
    path = os.path.join(folder, f"{re.sub('[:.]', '-', now)}_{draft.id}.jsonl")
    return NewSession(path, draft.id, lines(project, now), draft.session.agent.home.resume_command(path, draft.id))


def new_lines(draft: Draft[PiSession], project: str, now: str) -> Iterator[bytes]:
    """A header, the chain with each row under the one before it, and the title."""
    session, staying = draft.session, _staying(draft)
    yield header_line(draft, _version(session), project, now)
    ids = _ids(draft, set(staying))
    parent = None
    for row in staying:
        fields = {"id": ids[row.id], "parentId": parent}
        if (kept := session.first_kept.get(row.id)) in ids:
            fields["firstKeptEntryId"] = ids[kept]
        yield _line(session, row, fields)
        parent = ids[row.id]
    yield title_line(draft, parent, now)


def header_line(draft: Draft[PiSession], version: int, project: str, now: str) -> bytes:
    header = {"type": "session", "version": version, "id": draft.id, "timestamp": now}
    return as_line(header | ({"cwd": project} if project else {}))


def title_line(draft: Draft[PiSession], parent: str | None, now: str) -> bytes:
    title = {"type": "session_info", "id": new_id(draft.id)[: max(8, len(parent or ""))], "parentId": parent}
    return as_line(title | {"timestamp": now, "name": draft.title})


def _version(session: PiSession) -> int:
    """The client still has to migrate the rows of an old file, other than their links."""
    version = session.header.get("version")
    return 2 if session.linear or version == "2" else version if type(version) is int and version >= 2 else 3


def _staying(draft: Draft[PiSession]) -> list[Entry]:
    """The rows that are sent, those whose content an edit that is sent replaces, and the chain's bookkeeping."""
    sent = {row for row in draft.rows if row.kind != ERROR}
    edited = {draft.session.edits.get(row.id) for row in sent}

    def is_bookkeeping(row: Entry) -> bool:
        return row.kind not in SENT and row.kind not in (ERROR, UNREADABLE) and not row.flags & (LEAF | EDIT)

    return [row for row in draft.chain if row in sent or row.id in edited or is_bookkeeping(row)]


def _ids(draft: Draft[PiSession], staying: set[Entry]) -> dict[str, str]:
    """The new id of each row, or of the next one for a row that is left out."""
    ids, following = {}, ""
    for row in reversed(draft.chain):
        if row in staying:
            following = f"{int(row.id.removeprefix('#')):08x}" if draft.session.linear else row.id
        ids[row.id] = following
    return ids


def _line(session: PiSession, row: Entry, fields: dict[str, str | None]) -> bytes:
    raw = session.raw(row).strip()
    record = salvage.record_in(raw)
    for key, value in fields.items():
        if key not in record or record[key] != value:
            raw = splice.set_value(raw, (key,), value)
    if row.flags & ASIDE or "firstKeptEntryIndex" in record:
        raw = splice.remove(raw, (), ("appendMode", "firstKeptEntryIndex"))
    raw = salvage.on_one_line(raw) if row.flags & HIDDEN else raw
    return raw.replace(b"\r", b" ") + b"\n"  # some readers end a line there
