"""A new transcript and its entry in `sessions.json`: what OpenClaw reads through 2026.7, and what it imports since."""

from __future__ import annotations

import json
import os
import re
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from ...adapter.rescue import Draft, NewSession
from ...errors import DoctorError
from ...values import Record, dig, timestamp
from ...words import id_for_command
from ..pi.rescue import Lines, new_lines
from .detect import DATABASE_NAME, IMPORT_ARCHIVE, INDEX, is_home_of
from .places import artifacts_of, root_of, roots
from .session import ClawSession

# Fields of an entry that describe the old transcript or its last run.
_NOT_CARRIED = re.compile(r"sessionFile|activeWriterRunId|status|contextBudgetStatus|(?:input|output|total)Tokens.*")
_IMPORT = ("doctor", "--session-sqlite", "import", "--session-sqlite-agent")


def new_session(draft: Draft[ClawSession]) -> NewSession:
    return placed(draft, partial(new_lines, draft))


def placed(draft: Draft[ClawSession], make_lines: Lines) -> NewSession:
    """A transcript of these lines, and the entry by which OpenClaw finds it."""
    session, now = draft.session, time.time()
    root, agent = root_of(session.path), _agent(session)
    folder = os.path.dirname(os.path.abspath(session.path))
    was_imported = os.path.basename(folder) == IMPORT_ARCHIVE
    if session.origin.in_database:
        folder = os.path.join(root, "agents", agent, "sessions") if root else artifacts_of(session.path)
    elif was_imported:
        folder = os.path.join(os.path.dirname(folder), "sessions")
    lines = make_lines(draft.project or session.project, timestamp(now))
    new = NewSession(os.path.join(folder, f"{draft.id}.jsonl"), draft.id, lines, [])
    if not session.origin.in_database and not is_home_of(session.path):
        return new._replace(notes=["OpenClaw reads it only in an agent's `sessions` folder, listed in `sessions.json`"])

    index_path = os.path.join(folder, INDEX)
    index = _entries(index_path, Path(index_path).read_bytes() if os.path.isfile(index_path) else None)
    key, note = _key(draft, index, agent)
    old = session.listed.entry if key == session.listed.key else {}
    entry = {name: value for name, value in old.items() if not _NOT_CARRIED.fullmatch(name)}
    entry |= {"sessionId": draft.id, "updatedAt": round(now * 1000), "displayName": draft.title}
    new = new._replace(
        index_update=(index_path, partial(_with_entry, index_path, key, entry, dig(index, key, "sessionId")))
    )

    program = (
        ["openclaw"] if root in ("", os.path.abspath(roots()[0])) else ["env", f"OPENCLAW_STATE_DIR={root}", "openclaw"]
    )
    command = [*program, *_IMPORT, agent]
    has_database = os.path.exists(os.path.join(folder, os.pardir, "agent", DATABASE_NAME))
    if not (session.origin.in_database or was_imported or has_database):
        restart = "restart the gateway, which keeps `sessions.json` in memory"
        if_newer = f"a release with a database needs `openclaw {' '.join(_IMPORT)} {id_for_command(agent)}` first"
        return new._replace(resume=[*program, "tui", "--session", key], notes=[note, restart, if_newer])
    notes = [note, "stop the gateway and run the import: OpenClaw does not start while `sessions.json` waits for it"]
    if not root:
        notes.append(f"first move it and `sessions.json` to agents/{agent}/sessions in OpenClaw's folder")
    return new._replace(resume=command, notes=notes)


def _agent(session: ClawSession) -> str:
    parts = os.path.abspath(session.path).split(os.sep)
    if parts[-4:-3] == ["agents"]:
        return parts[-3]
    return named[1] if (named := re.match(r"agent:([\w-]+):", session.listed.key)) else "main"


def _entries(path: str, content: bytes | None) -> Record:
    with suppress(ValueError, RecursionError):
        if isinstance(entries := {} if content is None else json.loads(content), dict):
            return entries
    raise DoctorError(f"{path} cannot be read, and its entries would be lost; mend it or move it away first")


def _with_entry(path: str, key: str, entry: Record, displaced: object, content: bytes | None) -> bytes:
    """Add the entry to the index as it is now, since the gateway may have changed it while the rescue was running."""
    entries = _entries(path, content)
    if dig(entries, key, "sessionId") != displaced:
        raise DoctorError(f"OpenClaw has just given the key {key} to another session; stop the gateway and try again")
    return json.dumps(entries | {key: entry}, indent=2).encode() + b"\n"


def _key(draft: Draft[ClawSession], index: Record, agent: str) -> tuple[str, str]:
    """The new session's key, and a note on it. Only --unsafe lets it displace another session's entry."""
    old, _, successor = draft.session.listed
    if old and (draft.unsafe or not (old in index or successor)):
        return old, f"it takes over the key {old}, and the session that had the key is kept"
    key = f"agent:{agent}:rescued-{draft.id[:8]}"
    return key, f"it has the new key {key}" + (f"; with --unsafe it would take over {old}" if old else "")
