"""Chains of rows as their links are written. Clients and history mostly walk the same one, so it is walked once."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from .entry import BOUNDARY, SENT, Entry


class Chain(NamedTuple):
    """From a tip back to a root, a compaction boundary, a missing parent or a cycle."""

    head: dict[Entry, None]  # the bookkeeping after the last message, in which clients' tips differ
    stem: dict[Entry, None]  # the rest; one object for all tips that share it

    def holds(self, row: Entry) -> bool:
        return row in self.stem or row in self.head

    def rows(self) -> list[Entry]:
        return [*self.head, *self.stem]

    @property
    def root(self) -> Entry:
        return next(reversed(self.stem or self.head))


class Index:
    """Rows by id. As in every client, the last copy of an id wins."""

    def __init__(self, rows: list[Entry], links: Mapping[str, str] | None = None) -> None:
        self.rows = rows
        self.by_id = {row.id: row for row in rows}
        self.links = links or {}  # parents that override the written ones
        self._stems: dict[Entry | None, dict[Entry, None]] = {None: {}}
        self._off: dict[int, tuple[Chain, list[Entry]]] = {}  # holding the chain keeps its id taken

    def parent(self, row: Entry) -> Entry | None:
        return None if row.kind is BOUNDARY else self.by_id.get(self.links.get(row.id) or row.parent or "")

    def chain(self, tip: Entry) -> Chain:
        head: dict[Entry, None] = {}
        row: Entry | None = tip
        while row and row.kind not in SENT and row not in head:
            head[row] = None
            row = self.parent(row)
        start = None if row in head else row
        if start not in self._stems:
            self._stems[start] = self._walk(start)
        return Chain(head, self._stems[start])

    def _walk(self, row: Entry | None) -> dict[Entry, None]:
        stem: dict[Entry, None] = {}
        if row and not self.links and len(self.by_id) == len(self.rows):
            # Parents nearly always lie further up the file, and going through it is cheaper than looking each up.
            wanted: str | None = row.id
            for earlier in reversed(self.rows):
                if earlier.id == wanted:
                    stem[row := earlier] = None
                    wanted = earlier.parent
                    if wanted is None or earlier.kind is BOUNDARY:
                        break
            row = self.parent(row) if stem else row
        while row and row not in stem:
            stem[row] = None
            row = self.parent(row)
        return stem

    def off(self, chain: Chain) -> list[Entry]:
        """The rows that are not on the chain's stem."""
        if id(stem := chain.stem) not in self._off:
            self._off[id(stem)] = chain, [row for row in self.by_id.values() if row not in stem]
        return self._off[id(stem)][1]
