"""A new transcript and its entry in `sessions.json`: what OpenClaw reads through 2026.7, and what it imports since."""

from __future__ import annotations

import json
import os
import re
import time

from ...adapter.rescue import Draft, NewSession
from ...errors import DoctorError
from ...storage.side_files import side_document
from ...values import Record, timestamp
from ..pi.rescue import new_lines
from . import side_files
from .places import DATABASE_NAME, artifacts_of, root_of, roots
from .session import ClawSession

# Fields of an entry that describe the old transcript or its last run.
_NOT_CARRIED = re.compile(r"sessionFile|activeWriterRunId|status|contextBudgetStatus|(?:input|output|total)Tokens.*")


def new_session(draft: Draft[ClawSession]) -> NewSession:
    session, now = draft.session, time.time()
    root, agent = root_of(session.path), _agent(session)
    folder = os.path.dirname(os.path.abspath(session.path))
    if session.origin.in_database:
        folder = os.path.join(root, "agents", agent, "sessions") if root else artifacts_of(session.path)
    lines = new_lines(draft, draft.project or session.project, timestamp(now))
    new = NewSession(os.path.join(folder, f"{draft.id}.jsonl"), draft.id, lines, [])
    if not session.origin.in_database and not side_files.is_home_of(session.path):
        return new._replace(notes=["OpenClaw reads it only in an agent's `sessions` folder, listed in `sessions.json`"])

    index_path = os.path.join(folder, side_files.INDEX)
    index = _index(index_path)
    key, note = _key(draft, index, agent)
    old = session.listed.entry if key == session.listed.key else {}
    entry = {name: value for name, value in old.items() if not _NOT_CARRIED.fullmatch(name)}
    index[key] = entry | {"sessionId": draft.id, "updatedAt": round(now * 1000), "displayName": draft.title}
    new = new._replace(side_files=[(index_path, json.dumps(index, indent=2).encode() + b"\n")])

    program = (
        ["openclaw"] if root in ("", os.path.abspath(roots()[0])) else ["env", f"OPENCLAW_STATE_DIR={root}", "openclaw"]
    )
    if not session.origin.in_database and not os.path.exists(os.path.join(folder, os.pardir, "agent", DATABASE_NAME)):
        restart = "restart the gateway, which keeps `sessions.json` in memory"
        return new._replace(resume=[*program, "tui", "--session", key], notes=[note, restart])
    notes = [note, "stop the gateway and run the import: OpenClaw does not start while `sessions.json` waits for it"]
    if not root:
        notes.append(f"first move it and `sessions.json` to agents/{agent}/sessions in OpenClaw's folder")
    command = [*program, "doctor", "--session-sqlite", "import", "--session-sqlite-agent", agent]
    return new._replace(resume=command, notes=notes)


def _agent(session: ClawSession) -> str:
    parts = os.path.abspath(session.path).split(os.sep)
    if parts[-4:-3] == ["agents"]:
        return parts[-3]
    return named[1] if (named := re.match(r"agent:([\w-]+):", session.listed.key)) else "main"


def _index(path: str) -> Record:
    index = side_document(path) if os.path.lexists(path) else {}
    if not isinstance(index, dict):
        raise DoctorError(f"{path} cannot be read, and its entries would be lost; mend it or move it away first")
    return index


def _key(draft: Draft[ClawSession], index: Record, agent: str) -> tuple[str, str]:
    """The old session's key, unless that would displace an entry unasked; and the choice in words."""
    old, _, successor = draft.session.listed
    if old and (draft.unsafe or not (old in index or successor)):
        return old, f"it takes over the key {old}, and the session that had the key is kept"
    key = f"agent:{agent}:rescued-{draft.id[:8]}"
    return key, f"it has the new key {key}" + (f"; with --unsafe it would take over {old}" if old else "")
