"""Give a place in the graph to rows that lost their id or their whole line, so that their children stay attached."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ..core.entry import ASIDE, HIDDEN, NAMELESS, PROMPT, REPLY, STAND_IN, SUMMARY, UNREADABLE, Entry, by_position
from ..storage import salvage
from ..storage.salvage import BadLine
from ..storage.source import Source
from ..values import new_id

if TYPE_CHECKING:
    from .agent import Agent

UNKNOWN_PARENT = "(unknown)"
_SWALLOWING = (salvage.TORN, salvage.MALFORMED, salvage.UNCHECKED)
_PEEK = 1 << 16
_REACH = 200  # rows; a child is written soon after its parent


def fill_gaps(
    agent: Agent[Any], source: Source, entries: list[Entry], unnamed: list[Entry], bad_lines: list[BadLine]
) -> tuple[list[Entry], dict[Entry, BadLine]]:
    """Name each such row after the parent that a later row is missing. Returns all entries, and the stand-ins."""
    swallowing = [bad for bad in bad_lines if bad.kind in _SWALLOWING] if agent.parent_key else []
    if not swallowing and not unnamed:
        return entries, {}
    stand_ins = {_stand_in(source, agent.parent_key, bad): bad for bad in swallowing}
    rows = sorted([*entries, *stand_ins], key=by_position)
    nameless = {*stand_ins, *unnamed}
    known = {UNKNOWN_PARENT, *(row.id for row in rows if row not in nameless)}
    numbers = {row: number for number, row in enumerate(unnamed)}
    asides = {row.parent for row in rows if row.flags & ASIDE} - {row.parent for row in rows if not row.flags & ASIDE}
    firsts = {row.id: row for row in reversed(entries)}
    repeats = {row for row in entries if row.id and firsts[row.id] is not row}
    side_rows = {row.id for row in entries if row.flags & ASIDE}
    first_children = {row.parent: row for row in reversed(rows)}
    # Backwards, because one stand-in may be the child of another.
    for index in reversed([index for index, row in enumerate(rows) if row in nameless]):
        row, bad = rows[index], stand_ins.get(rows[index])
        legible = _values(agent.id_key, _remains(source, row)) if bad else []
        ids = [id for id in legible if id in first_children and id not in known]
        following = (later for later in rows[index + 1 : index + _REACH] if later not in repeats)
        row.id = ids[-1] if ids else _first_missing_parent(following, known, first_children)
        if bad and bad.kind == salvage.UNCHECKED:
            # The client reads this line, so it stays in the chain and must never be linked around.
            if row.parent == UNKNOWN_PARENT:
                row.parent = next(
                    (earlier.id for earlier in rows[max(0, index - _REACH) : index][::-1] if earlier.id), None
                )
            elif not row.id:
                row.id = next((id for id in legible[::-1] if id not in known), "")
        if not bad and not row.id:
            row.id = new_id(source.read(row.start, row.end).strip(), numbers[row])
        if bad and row.id in asides:
            row.flags |= ASIDE
        elif bad and row.id and row.parent in side_rows:  # the remains begin in one row and end in another
            row.parent = UNKNOWN_PARENT
        if bad and row.parent == UNKNOWN_PARENT:
            row.parent = _parent_cut_short(
                agent.parent_key, _remains(source, row), rows[max(0, index - _REACH) : index]
            )
        row.flags |= NAMELESS
        known.add(row.id)
    return [row for row in rows if row.id], {row: bad for row, bad in stand_ins.items() if row.id}


def tell_unknown_parents_apart(entries: list[Entry]) -> None:
    """Or the rows whose links cannot be read would pass for children of one row, which is what a rewind leaves."""
    for row in entries:
        if row.parent == UNKNOWN_PARENT:
            row.parent = f"{UNKNOWN_PARENT}{row.start}"


def shown_parent(row: Entry) -> str | None:
    return UNKNOWN_PARENT if row.parent and row.parent.startswith(UNKNOWN_PARENT) else row.parent


def is_torn(row: Entry) -> bool:
    """Whether it stands in for bytes that no client can read."""
    return row.flags & (STAND_IN | HIDDEN) == STAND_IN | HIDDEN


def _stand_in(source: Source, parent_key: str, bad: BadLine) -> Entry:
    start, end = max(bad.gaps(), key=lambda gap: gap[1] - gap[0])
    flags = STAND_IN | (0 if bad.kind == salvage.UNCHECKED else HIDDEN)
    row = Entry(bad.line, start, end - start, "", UNKNOWN_PARENT, UNREADABLE, flags=flags)
    if parents := _values(parent_key, _remains(source, row)):
        row.parent = parents[0] or None
    return row


def _remains(source: Source, row: Entry) -> bytes:
    read, end = source.read, row.end
    return (
        read(row.start, end) if row.size <= 2 * _PEEK else read(row.start, row.start + _PEEK) + read(end - _PEEK, end)
    )


def _values(key: str, remains: bytes) -> list[str]:
    return [value.decode() for value in re.findall(rb'"%s"\s*:\s*(?:null|"([\w.:-]+)")' % key.encode(), remains)]


def _parent_cut_short(key: str, remains: bytes, earlier: list[Entry]) -> str:
    """The parent, if the tear runs through its id and leaves enough of that to tell."""
    begun = re.match(rb'\{"%s":"([\w-]{8,})[\0\r\n{]' % key.encode(), remains + b"\n")
    ids = {row.id for row in earlier if row.id.startswith(begun[1].decode())} if begun else set()
    return ids.pop() if len(ids) == 1 else UNKNOWN_PARENT


def _first_missing_parent(following: Iterable[Entry], known: set[str], first_children: dict[str | None, Entry]) -> str:
    """A missing row stood before the first row that names it, so a copy or a later child tells nothing."""
    for row in following:
        if row.id and row.parent and row.parent not in known and first_children.get(row.parent, row) is row:
            return row.parent
        if row.kind in (PROMPT, REPLY, SUMMARY):
            break
    return ""
