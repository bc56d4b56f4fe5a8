"""The sessions in OpenCode's database. Each is found by index, and read without touching the others."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ...adapter.home import Note, Summary
from ...core.session import Origin
from ...values import Record, dig, string, timestamp, total
from ...words import shortened
from . import version1, version2
from .assembly import assembled, header_of
from .catalogue import SESSION_TABLES, Copy, all_copies, copies_of, generations_in
from .detect import OpenCodeDetector
from .projects import Projects
from .tables import Tables, open_tables

READ_ONLY = "repair never writes to OpenCode's stores; `rescue` writes a document for OpenCode to import"

_KEY = re.compile(r"(.*?)(?:@v([12]))?", re.DOTALL)  # A session's id stands for its newest copy.
_OF_VERSION_2 = ("session_v2", "session_message", "session_part")
_UNTITLED = re.compile(r"(?:New|Child) session - [\dTZ:.-]+")


def sessions(path: str, keys: Iterable[str] | None = None) -> Iterator[Origin]:
    """The sessions with these keys, or else the newest copy of each session. None for another program's database."""
    with open_tables(path) as tables:
        generations = generations_in(tables, path)
        for key in all_copies(tables, generations) if keys is None else keys:
            if origin := _origin(tables, path, generations, key):
                yield origin


def summaries(path: str) -> list[Summary]:
    """Subagents' sessions are left out. The size of a session is not known without reading it."""
    with open_tables(path) as tables:
        found, projects = [], Projects()
        for id, copies in all_copies(tables, generations_in(tables, path)).items():
            info = copies[0].info
            if not info.get("parentID"):
                first_prompt = version1.first_prompt if copies[0].generation == 1 else version2.first_prompt
                title = given_title(info) or shortened(first_prompt(tables, id)) or string(info.get("title"))
                notes = notes_on(_header(copies[0], copies), projects)
                facts = title, string(info.get("directory")), copies[0].updated / 1000
                found.append(Summary(id, path, OpenCodeDetector.format, *facts, notes=notes, key=id))
        return found


def subagent_keys(path: str, id: str) -> list[str]:
    with open_tables(path) as tables:
        copies = all_copies(tables, generations_in(tables, path))
        return [key for key, (newest, *_) in copies.items() if newest.info.get("parentID") == id]


def given_title(info: Record) -> str:
    """Until a model has named a session, OpenCode calls it by the time of its start."""
    title = string(info.get("title"))
    return "" if _UNTITLED.fullmatch(title) else title


def notes_on(header: Record, projects: Projects) -> list[Note]:
    info, generation = header["info"], header.get("generation")
    notes = list(filter(None, [projects.note_on(info) if generation == 1 else None]))
    own, other = total(info.get("time"), "updated"), total(dig(header, "other_copy"), "updated")
    if other and other != own:
        version = 2 if generation == 1 else 1
        message = (
            "OpenCode 1 and 2 each hold a copy, and neither sees the other's new turns. "
            f"This is version {generation}'s; "
            f"version {version}'s is {'newer' if other > own else 'older'} ({timestamp(other / 1000)[:10]}), and "
            f"`--session {string(info.get('id'))}@v{version}` names it"
        )
        notes.append(Note("other-copy", message))
    return notes


def _header(copy: Copy, copies: list[Copy], **facts: object) -> Record:
    other = next(({"updated": each.updated} for each in copies if each is not copy), None)
    return header_of(copy.info, copy.generation, other_copy=other, **facts)


def _origin(tables: Tables, path: str, generations: list[int], key: str) -> Origin | None:
    id, wanted = found.groups() if (found := _KEY.fullmatch(key)) else (key, None)
    tables.damaged.clear()
    copies = copies_of(tables, generations, id)
    if not (copy := next((each for each in copies if wanted in (None, str(each.generation))), None)):
        return None
    damage: Record = {}
    if copy.generation == 1:
        messages, restored = version1.read_messages(tables, id, copy.output_tokens)
        damage |= {"sequence": True} if version1.is_sequence_behind(tables, id) else {}
    else:
        messages = version2.read_messages(tables, id, has_older_copy=len(copies) > 1)
        restored = sum(bool(dig(message, "damage", "missing")) for message in messages)
    # Damage in the other version's tables does this copy no harm.
    if pages := [table for table in sorted(tables.damaged) if (table in _OF_VERSION_2) == (copy.generation == 2)]:
        unread = sum(tables.damaged[table] for table in pages if table not in SESSION_TABLES.values())
        damage |= {"pages": pages, "lost_rows": max(0, unread - restored)}
    return Origin(path, assembled(_header(copy, copies, damage=damage), messages), READ_ONLY, key=key)
