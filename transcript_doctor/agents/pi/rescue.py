"""A chain of rows as the lines of a new session in pi's format."""

from __future__ import annotations

from collections.abc import Iterator

from ...adapter.rescue import Draft, as_line
from ...core.entry import ASIDE, HIDDEN, UNREADABLE, Entry
from ...storage import salvage, splice
from ...values import new_id
from .session import LEAF, PiSession


def new_lines(draft: Draft[PiSession], project: str, now: str) -> Iterator[bytes]:
    """A header, the chain with each row under the one before it, and the title."""
    session = draft.session
    header = {"type": "session", "version": _version(session), "id": draft.id, "timestamp": now}
    yield as_line(header | ({"cwd": project} if project else {}))
    ids = _ids(draft)
    parent = None
    for row in filter(_stays, draft.chain):
        fields = {"id": ids[row.id], "parentId": parent}
        if (kept := session.first_kept.get(row.id)) in ids:
            fields["firstKeptEntryId"] = ids[kept]
        yield _line(session, row, fields)
        parent = ids[row.id]
    title = {"type": "session_info", "id": new_id(draft.id)[: max(8, len(parent or ""))], "parentId": parent}
    yield as_line(title | {"timestamp": now, "name": draft.title})


def _version(session: PiSession) -> int:
    """The client still has to migrate the rows of an old file, other than their links."""
    version = session.header.get("version")
    return 2 if session.linear or version == "2" else version if type(version) is int and version >= 2 else 3


def _stays(row: Entry) -> bool:
    return not (row.flags & LEAF or row.kind == UNREADABLE)


def _ids(draft: Draft[PiSession]) -> dict[str, str]:
    """The new id of each row, or of the next one for a row that is left out."""
    ids, following = {}, ""
    for row in reversed(draft.chain):
        if _stays(row):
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
