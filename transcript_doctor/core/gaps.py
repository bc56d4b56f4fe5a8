"""Give a place in the graph to rows that lost their id or their whole line, so that their children stay attached."""

from __future__ import annotations

import re

from ..storage import salvage
from .entry import ASIDE, HIDDEN, NAMELESS, PROMPT, REPLY, STAND_IN, UNREADABLE, Entry, by_position, new_id
from .session import Transcript

UNKNOWN_PARENT = "(unknown)"
_SWALLOWING = (salvage.TORN, salvage.MALFORMED, salvage.UNCHECKED)
_PEEK = 1 << 16
_REACH = 200  # rows; a child is written soon after its parent


def fill_gaps(transcript: Transcript) -> None:
    """Name each such row after the parent that a later row is missing."""
    stand_ins = {_stand_in(transcript, damage): damage for damage in transcript.damage if damage.kind in _SWALLOWING}
    if not stand_ins and not transcript.unnamed:
        return
    rows = sorted([*transcript.entries, *stand_ins], key=by_position)
    nameless = {*stand_ins, *transcript.unnamed}
    known = {UNKNOWN_PARENT, *(row.id for row in rows if row not in nameless)}
    numbers = {row: number for number, row in enumerate(transcript.unnamed)}
    asides = {row.parent for row in rows if row.flags & ASIDE} - {row.parent for row in rows if not row.flags & ASIDE}
    missed = {row.parent for row in rows} - known
    # Backwards, because one stand-in may be the child of another.
    for index in reversed([index for index, row in enumerate(rows) if row in nameless]):
        row, damage = rows[index], stand_ins.get(rows[index])
        legible = _values(transcript.id_key, _remains(transcript, row)) if damage else []
        ids = [id for id in legible if id in missed and id not in known]
        row.id = ids[-1] if ids else _first_missing_parent(rows[index + 1 : index + _REACH], known)
        if damage and damage.kind == salvage.UNCHECKED:
            # The client reads this line, so it stays in the chain and must never be linked around.
            if row.parent == UNKNOWN_PARENT:
                row.parent = next(
                    (earlier.id for earlier in rows[max(0, index - _REACH) : index][::-1] if earlier.id), None
                )
            elif not row.id:
                row.id = next((id for id in legible[::-1] if id not in known), "")
        if not damage and not row.id:
            row.id = new_id(transcript.raw(row).strip(), numbers[row])
        if damage and row.id in asides:
            row.flags |= ASIDE
        row.flags |= NAMELESS
        known.add(row.id)
    transcript.entries = [row for row in rows if row.id]
    transcript.stand_ins = {row: damage for row, damage in stand_ins.items() if row.id}


def _stand_in(transcript: Transcript, damage: salvage.Damage) -> Entry:
    start, end = max(damage.gaps(), key=lambda gap: gap[1] - gap[0])
    flags = STAND_IN | (0 if damage.kind == salvage.UNCHECKED else HIDDEN)
    row = Entry(damage.line, start, end - start, "", UNKNOWN_PARENT, UNREADABLE, flags=flags)
    if parents := _values(transcript.parent_key, _remains(transcript, row)):
        row.parent = parents[0] or None
    return row


def _remains(transcript: Transcript, row: Entry) -> bytes:
    read, end = transcript.source.read, row.start + row.size
    return (
        read(row.start, end) if row.size <= 2 * _PEEK else read(row.start, row.start + _PEEK) + read(end - _PEEK, end)
    )


def _values(key: str, remains: bytes) -> list[str]:
    return [value.decode() for value in re.findall(rb'"%s"\s*:\s*(?:null|"([\w.:-]+)")' % key.encode(), remains)]


def _first_missing_parent(following: list[Entry], known: set[str]) -> str:
    for row in following:
        if row.id and row.parent and row.parent not in known:
            return row.parent
        if row.kind in (PROMPT, REPLY):
            break
    return ""
