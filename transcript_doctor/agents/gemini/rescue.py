"""A new Gemini CLI session, made of the messages of an old one."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, count
from operator import attrgetter

from ...adapter.agent import Agent
from ...adapter.rescue import Draft, NewSession, as_line
from ...conversation.summaries import summary_of_sample
from ...errors import DoctorError
from ...lint.separators import with_separators_escaped
from ...storage.sample import Sample
from ...storage.side_files import names_in
from ...storage.source import open_source
from ...system.paths import parse
from ...values import Record, timestamp
from .detect import suffix_of
from .editor import hash_of
from .home import chats_folder, project_in, projects_folder
from .loader import is_resumable
from .reader import updates_in
from .retention import session_limit, sessions_beside
from .session import UNSENT, GeminiSession


def new_session(draft: Draft[GeminiSession]) -> NewSession:
    if not any(map(is_resumable, draft.rows)):
        raise DoctorError("Gemini CLI would resume none of these messages and delete the session; use --text-only")
    return placed(draft, _records(draft))


def placed(draft: Draft[GeminiSession], records: Iterable[Record]) -> NewSession:
    """A session of these records, where the client finds it."""
    chats, now = chats_folder(draft.session.path), timestamp(time.time())
    folder, side_files = str(chats or os.path.dirname(draft.session.path)), []
    notes = ["not carried over: file checkpoints, subagents' transcripts and the client's own notices"]
    # A session from another store may have the name of a folder that is missing here, or belongs to another project.
    is_misplaced = chats and project_in(str(chats.parent)) != draft.session.project
    if project := draft.project or (draft.session.project if is_misplaced else ""):
        home = _folder_for(project, str(chats.parent.parent) if chats else projects_folder())
        folder = os.path.join(home, "chats")
        side_files = [] if project_in(home) else [(os.path.join(home, ".project_root"), os.fsencode(project))]
    elif not chats:
        notes.append("it lies outside Gemini CLI's folders; --project puts it where the client finds it")
    if any(row.flags & UNSENT for row in draft.rows):
        notes.append("as before, Gemini CLI does not resume prompts that begin with / or ?")
    if any(suffix_of(name) == draft.id[:8] for name in names_in(folder)):
        raise DoctorError("the new id begins as another session's does, which would tie their fates; run this again")
    path = os.path.join(folder, f"session-{now[:16].replace(':', '-')}-{draft.id[:8]}.jsonl")
    notes += _eviction_notes(draft.session.agent, path)
    lines = (with_separators_escaped(as_line(record)) for record in chain([_header(draft, now)], records))
    return NewSession(path, draft.id, lines, ["gemini", "--resume", draft.id], notes, side_files)


def _eviction_notes(agent: Agent[GeminiSession], path: str) -> list[str]:
    """Name the session that the cleanup would keep today, but will delete once there is a new one at `path`."""
    if not (limit := session_limit(path)):
        return []
    others = []
    for other in sessions_beside(path):
        with suppress(OSError, DoctorError), open_source(other) as source:
            others.append(summary_of_sample(agent, Sample(other, source, agent.is_row)))
    if len(others) < limit:
        return []
    evicted = sorted(others, key=attrgetter("last_active"), reverse=True)[limit - 1]
    return [
        f"with this session the project has more than {limit}, so Gemini CLI will delete "
        f"{os.path.basename(evicted.path)} at its next start; raise general.sessionRetention.maxCount first to keep it"
    ]


def _folder_for(project: str, top: str) -> str:
    """The client finds a project's folder by the marker in it, whatever its name."""
    taken = names_in(top)
    if known := next((name for name in taken if parse(project_in(os.path.join(top, name))) == parse(project)), None):
        return os.path.join(top, known)
    plain = re.sub("[^a-z0-9]+", "-", parse(project).name.lower()).strip("-") or "project"
    names = chain([plain], (f"{plain}-{number}" for number in count(1)))
    return os.path.join(top, next(name for name in names if name not in taken))


def _header(draft: Draft[GeminiSession], now: str) -> Record:
    session = draft.session
    project_hash = hash_of(draft.project) if draft.project else session.project_hash or hash_of(session.project)
    times = {"startTime": now, "lastUpdated": now}  # the cleanup goes by the latter
    return {"sessionId": draft.id, "projectHash": project_hash, **times, "kind": "main", "summary": draft.title}


def _records(draft: Draft[GeminiSession]) -> Iterator[Record]:
    session, written_at = draft.session, {}
    for row in draft.rows:
        yield (record := session.record(row))
        if row not in draft.shortened:  # a patch would bring back what was cut
            written_at[record.get("id")] = row.start
    for patch in session.patches:  # they shorten old results, among other things
        updates = updates_in(session.record(patch).get("$patch", {}))
        if kept := [each for each in updates if written_at.get(each["id"], patch.start) < patch.start]:
            keys = ("id", "content", "toolCalls")
            yield {"$patch": {"updates": [{key: each[key] for key in keys if key in each} for each in kept]}}
