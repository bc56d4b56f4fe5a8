"""Give a place in the graph to rows that lost their id or their whole line, so that their children stay attached."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from ..core.entry import ASIDE, HIDDEN, NAMELESS, PROMPT, REPLY, STAND_IN, SUMMARY, UNREADABLE, Entry, by_position
from ..core.session import Session
from ..storage import salvage
from ..storage.salvage import BadLine
from ..storage.source import Source
from ..values import new_id

if TYPE_CHECKING:
    from .agent import Agent

UNKNOWN_PARENT = "(unknown)"
_MAY_HOLD_A_ROW = (salvage.TORN, salvage.MALFORMED, salvage.UNCHECKED)
_PEEK = 1 << 16  # bytes that are searched at each end of a bad line
_REACH = 200  # rows; a child is written soon after its parent


def fill_gaps(
    agent: Agent[Any], source: Source, entries: list[Entry], unnamed: list[Entry], bad_lines: list[BadLine]
) -> tuple[list[Entry], dict[Entry, BadLine]]:
    """Make a stand-in for each bad line that may have held a row, and find an id for each row that has none.

    Returns all entries in file order, and the stand-ins with their bad lines. A stand-in for which no id is found is
    left out, since no row needs it.
    """
    suspects = [bad for bad in bad_lines if bad.kind in _MAY_HOLD_A_ROW] if agent.parent_key else []
    if not suspects and not unnamed:
        return entries, {}
    stand_ins = {_stand_in(source, agent.parent_key, bad): bad for bad in suspects}
    namer = _Namer(agent, source, entries, stand_ins, unnamed)
    namer.name_all()
    return [row for row in namer.rows if row.id], {row: bad for row, bad in stand_ins.items() if row.id}


class _Namer:
    """Gives each row without an id the id of the parent that a later row is missing."""

    def __init__(
        self,
        agent: Agent[Any],
        source: Source,
        entries: list[Entry],
        stand_ins: dict[Entry, BadLine],
        unnamed: list[Entry],
    ) -> None:
        self.agent, self.source, self.stand_ins = agent, source, stand_ins
        self.rows = rows = sorted([*entries, *stand_ins], key=by_position)
        self.unnamed = {row: number for number, row in enumerate(unnamed)}
        self.taken_ids = {UNKNOWN_PARENT, *(row.id for row in rows if not self._lacks_id(row))}
        self.first_children = {row.parent: row for row in reversed(rows)}
        self.first_copies = {row.id: row for row in reversed(entries)}
        self.repeats = {row for row in entries if row.id and self.first_copies[row.id] is not row}
        self.side_row_ids = {row.id for row in entries if row.flags & ASIDE}
        main_parents = {row.parent for row in rows if not row.flags & ASIDE}
        self.parents_of_side_rows = {row.parent for row in rows if row.flags & ASIDE} - main_parents

    def _lacks_id(self, row: Entry) -> bool:
        return row in self.stand_ins or row in self.unnamed

    def name_all(self) -> None:
        # The last row comes first, because one stand-in may be the child of another.
        for index, row in reversed([(index, row) for index, row in enumerate(self.rows) if self._lacks_id(row)]):
            if row in self.stand_ins:
                self._name_stand_in(index, row)
                self._attach_stand_in(index, row)
            else:
                content = self.source.read(row.start, row.end).strip()
                row.id = self._missing_parent_after(index) or new_id(content, self.unnamed[row])
            row.flags |= NAMELESS
            self.taken_ids.add(row.id)

    def _name_stand_in(self, index: int, row: Entry) -> None:
        """Prefer an id that can still be read in the bad line, and that some row gives as its parent."""
        legible = [id for id in _values(self.agent.id_key, _remains(self.source, row)) if id not in self.taken_ids]
        needed = [id for id in legible if id in self.first_children]
        row.id = needed[-1] if needed else "" if self._has_a_whole_copy(row) else self._missing_parent_after(index)
        if self.stand_ins[row].kind != salvage.UNCHECKED:
            return
        # The client reads a line that is only past our limits, so it stays in the chain and is never linked around.
        if row.parent == UNKNOWN_PARENT:
            row.parent = next((earlier.id for earlier in reversed(self._rows_before(index)) if earlier.id), None)
        elif not row.id and legible:
            row.id = legible[-1]

    def _has_a_whole_copy(self, row: Entry) -> bool:
        """Whether the bad line is only the start of a row that the file also holds whole. Then it is no lost parent."""
        remains = _remains(self.source, row).strip()
        copies = (self.first_copies.get(id) for id in _values(self.agent.id_key, remains))
        return any(copy and self.source.read(copy.start, copy.end).lstrip().startswith(remains) for copy in copies)

    def _attach_stand_in(self, index: int, row: Entry) -> None:
        if row.id in self.parents_of_side_rows:
            row.flags |= ASIDE
        elif row.id and row.parent in self.side_row_ids:  # the bad line begins in a side row and ends in another row
            row.parent = UNKNOWN_PARENT
        if row.parent == UNKNOWN_PARENT:
            row.parent = _parent_cut_short(self.agent.parent_key, _remains(self.source, row), self._rows_before(index))

    def _missing_parent_after(self, index: int) -> str:
        """The parent that one of the next rows is missing; empty if none is, up to the next message.

        A missing row stood before the first row that names it, so a copy or a later child tells nothing.
        """
        for row in self.rows[index + 1 : index + _REACH]:
            if row in self.repeats:
                continue
            is_first_child = self.first_children.get(row.parent, row) is row
            if row.id and row.parent and row.parent not in self.taken_ids and is_first_child:
                return row.parent
            if row.kind in (PROMPT, REPLY, SUMMARY):
                break
        return ""

    def _rows_before(self, index: int) -> list[Entry]:
        return self.rows[max(0, index - _REACH) : index]


def tell_unknown_parents_apart(entries: list[Entry]) -> None:
    """Give each unreadable link a parent of its own. Rows that shared one would look like the branches of a rewind."""
    for row in entries:
        if row.parent == UNKNOWN_PARENT:
            row.parent = f"{UNKNOWN_PARENT}{row.start}"


def shown_parent(row: Entry) -> str | None:
    return UNKNOWN_PARENT if row.parent and row.parent.startswith(UNKNOWN_PARENT) else row.parent


def is_torn(row: Entry) -> bool:
    """Whether the row stands in for bytes that no client can read."""
    return row.flags & (STAND_IN | HIDDEN) == STAND_IN | HIDDEN


def is_zeroed(session: Session, row: Entry) -> bool:
    """Whether the row stands in for bytes with NULs among them, which may have overwritten several lines."""
    return is_torn(row) and b"\0" in session.raw(row)


def has_guessed_id(session: Session, row: Entry) -> bool:
    """Whether the row is torn, and the id that we gave it cannot be read in its remains."""
    return is_torn(row) and row.id.encode(errors="replace") not in session.raw(row)


def _stand_in(source: Source, parent_key: str, bad: BadLine) -> Entry:
    start, end = max(bad.gaps(), key=lambda gap: gap[1] - gap[0])
    flags = STAND_IN | (0 if bad.kind == salvage.UNCHECKED else HIDDEN)
    row = Entry(bad.line, start, end - start, "", UNKNOWN_PARENT, UNREADABLE, flags=flags)
    if parents := _values(parent_key, _remains(source, row)):
        row.parent = parents[0] or None
    return row


def _remains(source: Source, row: Entry) -> bytes:
    """The bytes that a stand-in stands for, or just both ends of them if they are many."""
    if row.size <= 2 * _PEEK:
        return source.read(row.start, row.end)
    return source.read(row.start, row.start + _PEEK) + source.read(row.end - _PEEK, row.end)


def _values(key: str, remains: bytes) -> list[str]:
    """Each id that the remains give under this key; an empty string for `null`."""
    return [value.decode() for value in re.findall(rb'"%s"\s*:\s*(?:null|"([\w.:-]+)")' % key.encode(), remains)]


def _parent_cut_short(key: str, remains: bytes, earlier: list[Entry]) -> str:
    """The parent's whole id, if the tear runs through that id and only one earlier row's id begins like it."""
    begun = re.match(rb'\{"%s":"([\w-]{8,})[\0\r\n{]' % key.encode(), remains + b"\n")
    ids = {row.id for row in earlier if row.id.startswith(begun[1].decode())} if begun else set()
    return ids.pop() if len(ids) == 1 else UNKNOWN_PARENT
