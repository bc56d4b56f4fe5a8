"""The first half of the proof: what one round of edits did to the rows and to the bytes between them.

Rows are followed by byte span. Ids only break ties, since an edit may change them and some formats have none.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from io import BytesIO
from typing import Any

from ..adapter.agent import Agent
from ..adapter.gaps import is_torn
from ..core.blocks import Block, as_json
from ..core.entry import MESSAGES, PROMPT, STAND_IN, UNREADABLE, Entry, by_position
from ..core.fix import Fix, Waiver
from ..core.session import Session
from ..storage import salvage
from ..storage.lines import read_rows
from ..storage.remains import foreign_lines
from ..storage.salvage import BadLine
from ..storage.source import FileSource, Splice
from ..values import Record, dig, value_at
from ..words import count

Words = tuple[tuple[str, str, object], ...]  # for each block: its role, the tool that it calls, and its content


class Objection(Exception):
    """Says why the new bytes would be worse than the old ones. The message completes the words "it would"."""


def words(session: Session, row: Entry, *, with_calls: bool = True) -> Words:
    """What the row says, and who says it."""
    if row.flags & STAND_IN:
        return (("unread", "", hash(session.raw(row).strip())),)
    record = session.record(row)
    return tuple(
        (block.role, block.name if block.kind == "call" else "", _content(block, record))
        for block in session.agent.blocks(record)
        if (with_calls if block.kind == "call" else block.text.strip() or block.kind == "media")
    )


def _content(block: Block, record: Record) -> object:
    """The block's text, or a hash of its media. The label that names the media's type is left out of the hash."""
    if block.text or block.kind != "media":
        return block.text
    media = value_at(record, block.path)
    return hash(as_json(dig(media, "source", "data") or media))


class Round:
    """Checks one round of edits as it is constructed, and raises `Objection` if the round does harm.

    `successors` maps each old row that is still in the file to the same row in the new reading.
    """

    def __init__(self, old: Session, new: Session, splices: list[Splice], fixes: list[Fix]) -> None:
        self.old, self.new, self.splices, self.fixes = old, new, splices, fixes
        self.successors: dict[Entry, Entry] = {}
        # For each row that a fix says it changes or removes, whether every such fix calls itself safe.
        self._declared: dict[Entry, bool] = {}
        for fix in fixes:
            for row in (*fix.removes, *fix.rewrites):
                self._declared[row] = self._declared.get(row, True) and fix.safe
        self._unclaimed = {row.start: row for row in new.entries if not is_torn(row)}
        edited = self._follow_untouched()
        gone = self._follow_moved(self._follow_edited(edited))
        self._account_for_gone(gone)
        self._account_for_added()
        self._account_for_other_bytes([row for row, _ in edited])

    def _follow_untouched(self) -> list[tuple[Entry, int | None]]:
        """Match the rows that no edit touches. Returns the other rows, each with its expected new offset, if it has
        one.
        """
        splices, edited = self.splices, []
        shift = at = 0
        for row in self.old.entries:
            start, end = row.start, row.start + row.size
            while at < len(splices) and splices[at].end <= start:
                shift += len(splices[at].data) - (splices[at].end - splices[at].start)
                at += 1
            splice = splices[at] if at < len(splices) and splices[at].start < end else None
            successor = self._unclaimed.get(start + shift)
            if is_torn(row):
                continue
            if not splice and successor and successor.size == row.size:
                self.successors[row] = self._unclaimed.pop(start + shift)
            else:
                stays = not splice or splice.start > start or (splice.start == start and splice.data.strip())
                edited.append((row, start + shift if stays else None))
        return edited

    def _follow_edited(self, edited: list[tuple[Entry, int | None]]) -> list[Entry]:
        """Match the edited rows that have kept their place. Returns the other rows."""
        displaced = []
        for row, start in edited:
            successor = None if start is None else self._unclaimed.get(start)
            if successor and (words(self.old, row) == words(self.new, successor) or self._may_rewrite(row, successor)):
                self.successors[row] = self._unclaimed.pop(successor.start)
            else:
                displaced.append(row)
        return displaced

    def _follow_moved(self, displaced: list[Entry]) -> list[Entry]:
        """Match the rows that now stand elsewhere, by their content. Returns the rows that are gone."""
        candidates: dict[Words, dict[str, Entry]] = {}
        for row in self._unclaimed.values():
            candidates.setdefault(words(self.new, row), {}).setdefault(row.id, row)
        gone = []
        for row in displaced:
            if alike := candidates and candidates.get(words(self.old, row)):
                successor = alike.pop(row.id if row.id in alike else next(iter(alike)))
                self.successors[row] = self._unclaimed.pop(successor.start)
            else:
                gone.append(row)
        return gone

    def _may_rewrite(self, row: Entry, successor: Entry) -> bool:
        """Whether a fix declared the change. A safe fix may change tool calls, but no other text of a message."""
        if row not in self._declared:
            return False
        if not self._declared[row] or not _is_conversation(row):
            return True
        return _legible(words(self.old, row, with_calls=False)) == _legible(
            words(self.new, successor, with_calls=False)
        )

    def _account_for_gone(self, gone: list[Entry]) -> None:
        twins = {old.id: new for old, new in self.successors.items()} if gone else {}
        deleted = 0
        for row in gone:
            twin, said = twins.get(row.id), words(self.old, row)
            if twin and words(self.new, twin) == said:
                self.successors[row] = twin
            elif row not in self._declared:
                deleted += 1
            elif self._declared[row] and said and _is_conversation(row) and said not in self._prompts:
                raise Objection("take text out of the file by a fix that calls itself safe")
        if deleted:
            raise Objection(f"delete or alter {count(deleted, 'row')}")

    @cached_property
    def _prompts(self) -> set[Words]:
        return {words(self.new, row) for row in self.new.entries if row.kind == PROMPT}

    def _account_for_added(self) -> None:
        if self._waives(Waiver.RESTORES, unsafely=False):
            return
        for row in self._unclaimed.values():
            is_speech = any(block.is_speech for block in self.new.blocks(row))
            if not self._waives(Waiver.ADDS, unsafely=is_speech):
                raise Objection("add a row that the file did not hold")

    def _account_for_other_bytes(self, edited: list[Entry]) -> None:
        """Check what the edits take from between the rows, where headers, metadata and damage lie."""
        old, new, shift = self.old, self.new, 0
        for start, end, data in self.splices:
            spans = (old.source.read(*span) for span in _outside(edited, start, end))
            taken = [_parts(part, old.agent) for part in spans if part.strip() and part not in data]
            if records := sum(records for records, _ in taken):
                given = _outside(new.entries, start + shift, start + shift + len(data))
                records -= sum(_parts(new.source.read(*span), new.agent)[0] for span in given)
            if records > 0 and not self._waives(Waiver.DISCARDS, unsafely=False):
                raise Objection("delete a record")
            if any(foreign_lines(rest) for _, rest in taken) and not self._waives(Waiver.DISCARDS, unsafely=True):
                raise Objection("delete bytes that are no fragment of a record")
            shift += len(data) - (end - start)

    def _waives(self, waiver: Waiver, unsafely: bool) -> bool:
        """Whether a fix declares this exception. If `unsafely`, only a fix that calls itself unsafe counts."""
        return (waiver, False) in self._waivers or (not unsafely and (waiver, True) in self._waivers)

    @cached_property
    def _waivers(self) -> set[tuple[Waiver, bool]]:
        return {(waiver, fix.safe) for fix in self.fixes for waiver in fix.waivers}


def _is_conversation(row: Entry) -> bool:
    return row.kind in MESSAGES or row.kind == UNREADABLE


def _legible(said: Words) -> Words:
    """The words without the two characters that stand for bytes which were not Unicode."""
    return tuple(
        (role, tool, re.sub("[?\ufffd]", "", text) if isinstance(text, str) else text) for role, tool, text in said
    )


def _outside(rows: list[Entry], start: int, end: int) -> Iterator[tuple[int, int]]:
    """The parts of a span that none of the rows covers."""
    at = max(0, bisect_right(rows, start, key=by_position) - 1)
    while at < len(rows) and rows[at].start < end:
        if rows[at].start > start:
            yield start, rows[at].start
        start, at = max(start, rows[at].end), at + 1
    if start < end:
        yield start, end


def _parts(data: bytes, agent: Agent[Any]) -> tuple[int, bytes]:
    """The number of whole records in the bytes, and the bytes that are in none."""
    bad_lines: list[BadLine] = []
    records = sum(1 for _ in read_rows(FileSource(BytesIO(data)), bad_lines, agent.is_row))
    gaps = (gap for bad in bad_lines if bad.kind not in (salvage.INVALID_UTF8, salvage.SURROGATE) for gap in bad.gaps())
    return records, b"\n".join(data[start:end] for start, end in gaps)
