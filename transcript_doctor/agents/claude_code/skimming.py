"""In a large file, most releases follow the links in the raw bytes and parse only the rows that they come to."""

from __future__ import annotations

from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple

from ...core.chains import Index
from ...core.entry import ASIDE, Entry
from .behaviours import (
    FOLLOWS_POINTER,
    PARSES_LARGE_FILES_WHOLE,
    SKIMS_LARGE_FILES_AGAIN,
    SKIMS_ONLY_WHOLE_CHAINS,
    Release,
)
from .clients import LARGE
from .flags import REFORMATTED
from .session import ClaudeSession


class Skim(NamedTuple):
    rows: set[Entry]  # the only rows that the client parses
    chosen_by: Entry | None  # the last row of the file; None if a pointer chooses the branch
    is_whole: bool  # the client made sure that no link on the way was broken
    misread: bool = False  # whether the client skipped lines that do not begin the way that it writes them


class Skims:
    def __init__(self, session: ClaudeSession) -> None:
        self.session = session
        self._known: dict[tuple[Index, bool, Entry | None], Skim | None] = {}

    def of(self, index: Index, release: Release) -> Skim | None:
        """The rows that the release skims; None if it parses the whole file."""
        session, pointer = self.session, self.session.pointer
        if session.source.size <= LARGE or session.kept:
            return None
        if release.has(PARSES_LARGE_FILES_WHOLE) and not release.has(SKIMS_LARGE_FILES_AGAIN):
            return None
        pointed = index.by_id.get(pointer.id) if pointer and release.has(FOLLOWS_POINTER) else None
        is_whole = release.has(SKIMS_ONLY_WHOLE_CHAINS)
        if (key := (index, is_whole, pointed)) not in self._known:
            self._known[key] = _whole_chains(index, pointed) if is_whole else _lines_as_written(session, index, pointed)
        return self._known[key]


def _whole_chains(index: Index, pointed: Entry | None) -> Skim | None:
    """The chains of the last line and of the pointer, unless one has a missing parent."""
    last = next((row for row in reversed(index.rows) if not row.flags & ASIDE), None)
    chains = [index.chain(tip) for tip in (last, pointed) if tip]
    if not last or any(chain.root.parent and chain.root.parent not in index.by_id for chain in chains):
        return None
    rows: set[Entry] = set()
    for trunk in {chain.trunk for chain in chains}:
        rows.update(trunk.rows)
    rows.update(*(chain.head for chain in chains))
    return Skim(rows, None if pointed else last, is_whole=True)


def _lines_as_written(session: ClaudeSession, index: Index, pointed: Entry | None) -> Skim | None:
    """The chains of the last line and of the pointer, each up to its first reformatted line.

    None if these rows make up more than half of the bytes, in which case the client parses the whole file.
    """
    size = session.source.size - (session.compactions[-1].row.start if session.compactions else 0)
    last = next((row for row in reversed(index.rows) if not row.flags & (ASIDE | REFORMATTED)), None)
    if not last or size <= LARGE:
        return None
    rows = _legible_chain(session, index, last)
    if pointed and pointed != last:
        rows = list({*rows, *_legible_chain(session, index, pointed)})
    if 2 * sum(map(attrgetter("size"), rows)) > size:
        return None
    reformatted = [row for row in index.rows if row.flags & REFORMATTED] if session.has_reformatted else []
    return Skim({*rows, *reformatted}, None if pointed else last, is_whole=False, misread=bool(reformatted))


def _legible_chain(session: ClaudeSession, index: Index, tip: Entry) -> list[Entry]:
    rows = index.chain(tip).rows()
    return list(takewhile(lambda row: not row.flags & REFORMATTED, rows)) if session.has_reformatted else rows
