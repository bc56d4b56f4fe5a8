"""A new thread that holds all of its own history. Codex needs nothing in its databases to resume one."""

from __future__ import annotations

import os
import time
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import chain

from ...adapter.rescue import Draft, NewSession, as_line
from ...storage.source import FileSource, Source, SplicedSource
from ...values import Record, timestamp
from . import state
from .bases import Joined
from .editor import header_for
from .events import with_events_converted
from .home import is_archived
from .kept_rows import kept_rows
from .places import home_of
from .session import CodexSession, Detached

_INHERITANCE = ("history_base", "forked_from_ordinal_exclusive", "subagent_history_start_ordinal")


def detach(session: CodexSession) -> Detached:
    """Join a valid header, the inherited rows and the file's own rows.

    No stored offset points into the result, so a repair of it may change the length of any row.
    """
    above = [_bytes(as_line(header_for(session)))]
    for base in session.ancestry.bases:
        above += [_rows_of(base.source, base.end), _bytes(b"\n")]
    added_lines = sum(block.count(b"\n") for part in above for block in part.blocks())
    source = Joined([*above, _rows_of(session.source, session.source.size)])
    notes = []
    if session.ancestry.missing:
        notes.append(f"it lacks the turns that were inherited from {session.ancestry.missing}")
    return Detached(session.path, source, added_lines=added_lines, notes=tuple(notes), ancestry=session.ancestry)


def _bytes(data: bytes) -> Source:
    return FileSource(BytesIO(data))


def _rows_of(source: Source, end: int) -> Source:
    return SplicedSource(source, [(0, len(BOM_UTF8) * source.has_bom(), b""), (end, source.size, b"")])


def new_session(draft: Draft[CodexSession]) -> NewSession:
    session = draft.session
    facts = {key: value for key, value in session.facts.items() if key not in _INHERITANCE}
    copies = (copy for turn in session.uneven_turns for copy in turn.copies) if session.is_paginated else ()
    old_style = {copy.start for copy in copies if copy.is_old_style}
    return placed(draft, facts, with_events_converted(kept_rows(draft), old_style, draft.id))


def placed(draft: Draft[CodexSession], facts: Record, records: Iterable[Record]) -> NewSession:
    """A thread of these records, where Codex finds it. `facts` are the fields of its header."""
    session, now = draft.session, time.time()
    home, folder = home_of(session.path), os.path.dirname(session.path)
    notes = list(session.origin.notes) if isinstance(session.origin, Detached) else []
    notes.append("Codex lists it by its first prompt; the old thread's name, goal and forks stay with the old thread")
    if not (home or draft.project):
        notes.append("it lies outside Codex's folders; --project puts it where the client finds it")
    elif not home or is_archived(session.path):
        home = home or state.default_home()
        folder = os.path.join(home, "sessions", *time.strftime("%Y %m %d").split())  # Codex lists only dated folders.
    changes: Record = {"cwd": draft.project, "runtime_workspace_roots": [draft.project]} if draft.project else {}
    if home and state.lacks_provider(home, session.provider):
        provider = state.configured_provider(home)
        changes |= {"model_provider": provider, "model_provider_id": provider}
        notes.append(f"it uses the provider {provider!r}, since config.toml does not define the old thread's")
    name = f"rollout-{time.strftime('%Y-%m-%dT%H-%M-%S', time.localtime(now))}-{draft.id}.jsonl"
    lines = _lines(draft, facts, records, changes | {"thread_id": draft.id, "session_id": draft.id}, timestamp(now))
    return NewSession(os.path.join(folder, name), draft.id, lines, ["codex", "resume", draft.id], notes)


def _lines(
    draft: Draft[CodexSession], facts: Record, records: Iterable[Record], changes: Record, now: str
) -> Iterator[bytes]:
    facts = {**facts, "id": draft.id, "timestamp": now, "thread_name": draft.title}
    header = {"timestamp": now, "type": "session_meta", "payload": facts}
    for ordinal, record in enumerate(chain([header], records)):
        for fields in (record["payload"], record["payload"].get("thread_settings")):
            if isinstance(fields, dict) and record.get("type") != "response_item":
                fields.update({key: value for key, value in changes.items() if key in fields})
        record.pop("ordinal", None)
        yield as_line({"timestamp": now, **({"ordinal": ordinal} if draft.session.is_paginated else {}), **record})
