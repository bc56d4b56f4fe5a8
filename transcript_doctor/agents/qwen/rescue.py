"""A new Qwen Code session, made of the rows of an old one."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

from ...adapter.rescue import Draft, NewSession, as_line
from ...lint.separators import with_separators_escaped
from ...values import Record, new_id, string
from .home import folder_name, project_folder, runtime_folder
from .session import FALSE_ROOT, QwenSession

_OF_SUBAGENTS = ("isSidechain", "agentId", "agentName")


def new_session(draft: Draft[QwenSession]) -> NewSession:
    return placed(draft, _records(draft))


def placed(draft: Draft[QwenSession], records: Iterable[Record]) -> NewSession:
    """A session of these records, each under the one before it, where the client finds it."""
    old, project = project_folder(draft.session.path), draft.project or draft.session.project
    notes = ["not carried over: file checkpoints for /rewind, subagents' transcripts and usage statistics"]
    if draft.project:
        projects = old.parent if old else os.path.join(runtime_folder(), "projects")
        folder = os.path.join(projects, folder_name(project), "chats")
    elif old:
        folder = os.path.join(old, "chats")
    else:
        folder = os.path.dirname(draft.session.path)
        notes.append("it lies outside Qwen Code's folders; --project puts it where the client finds it")
    if guessed := [row.line for row in draft.chain if row.flags & FALSE_ROOT]:
        notes.append(f"it takes along the turns behind line {guessed[-1]}, whose link the file does not prove")
    lines = (with_separators_escaped(as_line(record)) for record in _linked(draft, records, project))
    return NewSession(os.path.join(folder, f"{draft.id}.jsonl"), draft.id, lines, ["qwen", "--resume", draft.id], notes)


def _records(draft: Draft[QwenSession]) -> Iterator[Record]:
    for row in draft.rows:
        record = {key: value for key, value in draft.session.record(row).items() if key not in _OF_SUBAGENTS}
        yield {**record, "uuid": row.id if record.get("uuid") == row.id else new_id(draft.id, row.id)}


def _linked(draft: Draft[QwenSession], records: Iterable[Record], project: str) -> Iterator[Record]:
    parent, time, home = None, "", {"sessionId": draft.id, "cwd": project}
    for record in records:
        yield {**record, "parentUuid": parent, **home}
        parent, time = record["uuid"], string(record.get("timestamp"))
    title = {"customTitle": draft.title, "titleSource": "manual"}
    yield draft.session.system_row(new_id(draft.id), parent, time, "custom_title", title) | home
