"""A session as the client's picker sees it: from the first rows and the last ones."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ...adapter.agent import Agent
from ...adapter.home import Note, Summary
from ...conversation.records import attributed
from ...conversation.summaries import OPENING_RECORDS, opening_of
from ...core.blocks import Block
from ...storage.sample import Sample
from ...values import UUID_PATTERN, Record, moment, string
from .home import name_of, place_of
from .reader import TITLES, best_title
from .sidebar import DESKTOP, sidebar_notes
from .whereabouts import checkout_of_removed_worktree, last_row, listed_under, recorded_projects

_MAY_BE_TYPED = ("user", "queue-operation")
_SDKS = ("sdk-cli", "sdk-ts", "sdk-py")


def summarise(agent: Agent[Any], sample: Sample) -> Summary:
    head: list[Record] = []

    def in_users_voice() -> Iterator[list[Block]]:
        for record in islice(sample.head(), OPENING_RECORDS):
            head.append(record)
            if record.get("type") == "user" and not record.get("isMeta"):
                yield attributed(agent, record)

    opening = opening_of(in_users_voice())
    if not (opening.prompt or opening.command):  # a session that died before its first turn has only a queued prompt
        opening = opening_of(attributed(agent, record) for record in head if record.get("type") in _MAY_BE_TYPED)
    first = next((record for record in head if "parentUuid" in record), {})
    titles: dict[str, str] = {}
    for record in head:
        _note_title(titles, record)
    for record in reversed(list(sample.tail(b'-title"'))):
        _note_title(titles, record)
    last = last_row(sample)
    name = name_of(sample.path)
    notes = []
    project = listed_under(sample.path, recorded_projects(sample, first, last))
    if checkout := checkout_of_removed_worktree(project):
        message = "it lies in the folder of a worktree that has been removed, where the SDK and older releases miss it"
        notes.append(Note("project-moved", message, ["rescue", "--project", checkout]))
    if why := _why_hidden(sample.path, first, opening.command):
        notes.append(Note("hidden-from-picker", f"Claude Code's picker does not list it: {why}", ["rescue"]))
    if first.get("entrypoint") == DESKTOP:
        notes += sidebar_notes(sample.path)
    if any(record.get("subtype") == "compact_boundary" for record in sample.tail(b'"compact_boundary"')):
        notes.append(Note("compacted", "earlier turns were replaced by a summary", ["export", "--only", "discarded"]))
    return Summary(
        id=name if UUID_PATTERN.fullmatch(name) else string((last or first).get("sessionId")) or name,
        path=sample.path,
        format=agent.format,
        title=best_title(titles) or opening.title,
        project=checkout or project,
        last_active=moment(last.get("timestamp")) or 0,
        size=sample.source.size,
        notes=notes,
    )


def _note_title(titles: dict[str, str], record: Record) -> None:
    if (type_ := string(record.get("type"))) in TITLES:
        titles[type_] = string(record.get(TITLES[type_]))


def _why_hidden(path: str, first: Record, command: str) -> str:
    if first.get("entrypoint") in _SDKS:
        return "it was begun with `claude -p` or the SDK"
    if first.get("isSidechain"):
        return "its first row is marked as a subagent's"
    if first.get("teamName") or first.get("sessionKind") == "daemon":
        return "it belongs to a team or runs in the background"
    if command.partition(" ")[0] == "/loop":
        return "it begins with /loop"
    if not (place := place_of(path)):
        return ""
    if not UUID_PATTERN.fullmatch(name_of(path)) or not path.endswith(".jsonl"):
        return "its name is no session id, so it resumes only by its path"
    if os.path.dirname(os.path.abspath(path)) != place[1]:
        return "it lies in a subfolder, so it resumes only by its path"
    return "it is a symbolic link" if os.path.islink(path) else ""
