"""The rows that a compaction keeps beside its summary."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ...core.entry import Entry
from ...core.fix import Edit
from ...storage import splice
from ...values import Record, array, dig, string
from .flags import TURN

_METADATA, _SEGMENT, _LIST = "compactMetadata", "preservedSegment", "preservedMessages"


class Kept(NamedTuple):
    """The kept rows, as a compaction names them: as a segment from head to tail and, in newer releases, as a list."""

    boundary: Entry
    anchor: str  # the id of the row below which the client links the kept rows
    listed: tuple[str, ...] | None
    head: str
    tail: str
    forked_ids: Mapping[str, str] = {}  # the new id for each old one, if the compaction has ids from before a fork

    @classmethod
    def of(cls, boundary: Entry, record: Record) -> Kept | None:
        segment, messages = dig(record, _METADATA, _SEGMENT), dig(record, _METADATA, _LIST)
        listed = tuple(map(string, ids)) if isinstance(ids := dig(messages, "uuids"), list) else None
        anchor = string(dig(messages, "anchorUuid") or dig(segment, "anchorUuid"))
        head, tail = string(dig(segment, "headUuid")), string(dig(segment, "tailUuid"))
        return cls(boundary, anchor, listed, head, tail) if listed or segment else None

    def named(self) -> set[str]:
        return {self.anchor, self.head, self.tail, *(self.listed or ())} - {""}

    def rename(self, record: Record) -> Edit:
        """An edit that makes the compaction name its rows by their new ids."""
        new_ids = self.forked_ids

        def change(raw: bytes) -> bytes:
            for part in (_SEGMENT, _LIST):
                for key in ("headUuid", "anchorUuid", "tailUuid"):
                    if new := new_ids.get(string(dig(record, _METADATA, part, key))):
                        raw = splice.set_value(raw, (_METADATA, part, key), new)
            for key in ("uuids", "allUuids"):
                if ids := array(dig(record, _METADATA, _LIST, key)):
                    raw = splice.set_value(raw, (_METADATA, _LIST, key), [new_ids.get(string(id), id) for id in ids])
            return raw

        return Edit.of(self.boundary, "name the kept rows by the ids that the fork gave them", change)

    def ids(self, by_id: Mapping[str, Entry], use_list: bool = True) -> list[str] | None:
        """The ids of the kept rows, in order. None if the client cannot find them all, in which case it keeps none."""
        if use_list and self.listed is not None:
            return list(self.listed) if all(id in by_id for id in self.listed) else None
        ids: dict[str, None] = {}
        row = by_id.get(self.tail)
        while row and row.id not in ids:
            ids[row.id] = None
            if row.id == self.head:
                return list(ids)[::-1]
            row = by_id.get(row.parent or "")
        return None

    def links(self, ids: list[str], by_id: Mapping[str, Entry]) -> dict[str, str]:
        """A new parent for each id, so that the kept rows stand between the anchor and the anchor's children."""
        if not ids or self.anchor not in by_id:
            return {}
        children = {row.id: ids[-1] for row in by_id.values() if row.parent == self.anchor}
        return children | dict(zip(ids, [self.anchor, *ids], strict=False))

    def linked_behind(self, by_id: Mapping[str, Entry]) -> list[Entry]:
        """The user's and the model's rows after the compaction whose parents lie before it."""
        floor = self.boundary.start
        turns = (row for row in by_id.values() if row.start > floor and row.flags & TURN)
        return [row for row in turns if (parent := by_id.get(row.parent or "")) and parent.start < floor]

    def surviving(self, by_id: Mapping[str, Entry]) -> Kept:
        """A copy of this object that names only the rows that exist."""
        if new_ids := self.forked_ids:
            listed = self.listed and tuple(new_ids.get(id, id) for id in self.listed)
            anchor, head, tail = (new_ids.get(id, id) for id in (self.anchor, self.head, self.tail))
            return Kept(self.boundary, anchor, listed, head, tail).surviving(by_id)
        ids = self.ids(by_id)
        if ids is None:
            ids = self._run_from_head(by_id) if self.listed is None else [id for id in self.listed if id in by_id]
        return self._replace(anchor=self.anchor if self.anchor in by_id else self.boundary.id, listed=tuple(ids))

    def _run_from_head(self, by_id: Mapping[str, Entry]) -> list[str]:
        """What is left of a broken segment: the rows that follow its head, up to its tail or the compaction."""
        if not (head := by_id.get(self.head)):
            return []
        run = [head.id]
        for row in by_id.values():
            follows = row.parent == run[-1] or row.parent not in by_id
            if follows and head.start < row.start < self.boundary.start and run[-1] != self.tail:
                run.append(row.id)
        return run

    def trim(self, by_id: Mapping[str, Entry], record: Record) -> Edit | None:
        """An edit that makes the compaction name only rows that exist; None if it already does."""
        if self.anchor in by_id and self.ids(by_id) is not None:
            return None
        surviving = self.surviving(by_id)
        ids = surviving.listed or ()

        def change(raw: bytes) -> bytes:
            if not ids:
                return splice.remove(raw, (_METADATA,), {_SEGMENT, _LIST})
            for key, id in (("headUuid", ids[0]), ("anchorUuid", surviving.anchor), ("tailUuid", ids[-1])):
                raw = splice.set_value(raw, (_METADATA, _SEGMENT, key), id)
            raw = splice.set_value(raw, (_METADATA, _LIST, "anchorUuid"), surviving.anchor)
            for key in ("uuids", "allUuids"):
                if isinstance(named := dig(record, _METADATA, _LIST, key), list):
                    absent = {at for at, id in enumerate(named) if string(id) not in by_id}
                    raw = splice.remove(raw, (_METADATA, _LIST, key), absent)
            return raw

        return Edit.of(self.boundary, f"keep only the {len(ids)} preserved rows that exist", change)
