"""A new Claude Code session, made of the rows of an old one."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

from ...adapter.rescue import Draft, NewSession, as_line
from ...core.entry import ATTACHMENT, BOUNDARY, FAILED, HIDDEN, LATE, NAMELESS, PROMPT, SYSTEM, Entry
from ...storage.sample import Sample
from ...values import Record, moment, new_id, string, timestamp
from . import sidebar
from .flags import UNKNOWN
from .home import config_folder, place_of
from .projects import project_folder
from .session import ClaudeSession
from .whereabouts import checkout_of_removed_worktree, listed_under, recorded_in

# With any of these on its first row, the picker leaves a session out.
_HIDING = ("teamName", "agentName", "agentId", "sessionKind")
_ROWS_AT_EACH_END = 200  # more than the picker reads of a file


def new_session(draft: Draft[ClaudeSession]) -> NewSession:
    return placed(draft, _lines(draft))._replace(preface=len(_opening(draft)))


def placed(draft: Draft[ClaudeSession], lines: Iterable[bytes]) -> NewSession:
    """A session of these lines, where the client finds it."""
    place = place_of(draft.session.path)
    folder = place[1] if place else os.path.dirname(draft.session.path)
    notes = ["not carried over: file checkpoints for /rewind, subagents' transcripts and cost totals"]
    if project := draft.project or (place and _checkout_to_return_to(draft.session)):
        folder = project_folder(place[0] if place else config_folder(), project)
    path = os.path.join(folder, f"{draft.id}.jsonl")
    is_at_home = place or draft.project
    if not is_at_home:
        notes.append(
            "it lies outside Claude Code's folders, so it resumes by its path; --project puts it in the picker"
        )
    rows = (row for row in draft.session.entries if row.kind == PROMPT)
    if any(draft.session.record(row).get("entrypoint") == sidebar.DESKTOP for row in islice(rows, 1)):
        notes.append(sidebar.RESCUE_NOTE)
    resume = ["claude", "--resume", draft.id if is_at_home else os.path.abspath(path)]
    return NewSession(path, draft.id, lines, resume, notes)


def _checkout_to_return_to(session: ClaudeSession) -> str:
    """A new session must not go into the folder of a worktree that has been removed."""
    recorded = recorded_in(Sample(session.path, session.source, session.agent.is_row))
    return checkout_of_removed_worktree(listed_under(session.path, recorded))


def _lines(draft: Draft[ClaudeSession]) -> Iterator[bytes]:
    parents = _parents(draft)
    tip = next(reversed(parents))
    newest = max((moment(row.time) or 0 for row in parents if row != tip), default=0)
    opening = _opening(draft)
    yield from map(as_line, opening)
    root = opening[0]["uuid"] if opening else None
    may_copy = not draft.project
    for at, (row, parent) in enumerate(parents.items()):
        is_in_the_middle = _ROWS_AT_EACH_END <= at < len(parents) - _ROWS_AT_EACH_END
        if may_copy and is_in_the_middle and parent and (line := _copied(draft, row, parent)):
            yield line
            continue
        record = {"parentUuid": None, **draft.session.record(row)}  # in a large file, old clients need that key first
        record |= {
            "parentUuid": parent.id if parent else root,
            "uuid": row.id,
            "sessionId": draft.id,
            "isSidechain": False,
        }
        may_copy = may_copy and record.keys().isdisjoint(_HIDING)
        if row == tip and (moment(row.time) or 0) <= newest:  # old clients resume from the newest row
            record["timestamp"] = timestamp(newest + 0.001)
        yield as_line(_as_an_ordinary_row(record, draft.project))
    prompt = next((row for row in reversed(draft.rows) if row.kind == PROMPT), tip)
    yield from closing_lines(draft, tip.id, draft.session.text(prompt))


def _copied(draft: Draft[ClaudeSession], row: Entry, parent: Entry) -> bytes:
    """The row's own bytes with the new session id, which is much faster than parsing it. Empty if more must change."""
    if row.parent != parent.id or row.flags & (HIDDEN | NAMELESS) or row.kind == BOUNDARY:
        return b""
    raw = draft.session.raw(row)
    before, found, after = raw.rpartition(f'"sessionId":"{draft.session.id}"'.encode(errors="replace"))
    is_outermost = after.find(b"}") == len(after) - 2 or before.find(b"{", 1) < 0
    opening = f'{{"parentUuid":"{parent.id}","isSidechain":false,'.encode(errors="replace")
    if found and is_outermost and before.startswith(opening) and after.endswith(b"}\n"):
        return b'%s"sessionId":"%s"%s' % (before, draft.id.encode(), after)
    return b""


def closing_lines(draft: Draft[ClaudeSession], tip: str, last_prompt: str) -> Iterator[bytes]:
    pointer = {"type": "last-prompt", "lastPrompt": last_prompt[:200], "leafUuid": tip}
    for metadata in (pointer, {"type": "custom-title", "customTitle": draft.title}):
        yield as_line({**metadata, "sessionId": draft.id})


def _opening(draft: Draft[ClaudeSession]) -> list[Record]:
    """The picker leaves out a session whose first command is /loop, so the new title goes before it as a command."""
    if "<command-name>/loop<" not in draft.session.text(first := draft.rows[0]):
        return []
    record = _as_an_ordinary_row(draft.session.record(first), draft.project)
    message = {"role": "user", "content": "<command-name>/rename</command-name>"}
    fields = {"uuid": new_id(draft.id), "sessionId": draft.id, "isSidechain": False, "message": message}
    return [{"parentUuid": None} | record | fields | {"parentUuid": None}]


def _parents(draft: Draft[ClaudeSession]) -> dict[Entry, Entry | None]:
    """The rows to write, in order, each with its new parent. Parallel calls keep their forks."""
    sent = set(draft.rows)
    chain = [row for row in draft.chain if row in sent or (_is_worth_keeping(row) and row not in draft.omitted)]
    links = {row: parent for parent, row in pairwise([None, *chain]) if row}
    by_id = {row.id: row for row in (*chain, *draft.rows)}
    beside: dict[Entry, list[Entry]] = {}  # rows off the chain, by the sent row of the chain that they follow
    anchor = chain[0]
    for row in draft.rows:
        if row in links:
            anchor = row
        else:
            beside.setdefault(anchor, []).append(row)
    parents: dict[Entry, Entry | None] = {}
    for row in chain:
        parents[row] = links[row]
        parents.update((other, by_id.get(other.parent or "", row)) for other in beside.get(row, ()))
    parents[chain[-1]] = parents.pop(chain[-1])  # the tip is the last line
    return parents


def _is_worth_keeping(row: Entry) -> bool:
    return row.kind in (BOUNDARY, ATTACHMENT) or (row.kind == SYSTEM and not row.flags & (LATE | UNKNOWN | FAILED))


def _as_an_ordinary_row(record: Record, project: str) -> Record:
    for key in _HIDING:
        record.pop(key, None)
    if string(record.get("entrypoint")).startswith("sdk-"):
        record["entrypoint"] = "cli"
    if isinstance(compaction := record.get("compactMetadata"), dict):  # the rows that it kept are in the chain now
        record["compactMetadata"] = {key: value for key, value in compaction.items() if not key.startswith("preserved")}
    return record | {"cwd": project} if project else record
