"""OpenClaw's records as entries. In the database they get the links that OpenClaw gives them, not the written ones."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ...adapter.agent import Agent
from ...core.entry import ASIDE, NOTICE, SENT, Entry
from ...values import Record, string
from ..pi.reader import PiReader
from ..pi.session import LEAF
from .detect import is_bookkeeping
from .session import RESET, UNSENT, ClawSession, StoredOrigin, StoredSession

# Rows of other types never become the tip.
_TIP_TYPES = frozenset(
    {"message", "custom_message", "compaction", "reset", "branch_summary"}
    | {"custom", "label", "session_info", "model_change", "thinking_level_change"}
)


def _is_unsent(message: Record) -> bool:
    return is_bookkeeping(message) or message.get("excludeFromContext") is True


class ClawReader(PiReader):
    continues_from_tip = True

    def session(self) -> ClawSession:
        return ClawSession(**self.fields())

    def classify(self, entry: Entry, record: Record) -> None:
        super().classify(entry, record)
        message = record.get("message")
        if record.get("type") == "reset":
            entry.flags |= RESET
            self.first_kept[entry.id] = string(record.get("firstKeptEntryId"))
        elif entry.kind in SENT and isinstance(message, dict) and _is_unsent(message):
            entry.kind, entry.tools = NOTICE, ()
            entry.flags |= UNSENT


class StoredReader(ClawReader):
    """Links the rows as OpenClaw does when it rebuilds its index.

    A row with an unusable link gets the current tip as its parent.
    """

    def __init__(self, agent: Agent[Any], origin: StoredOrigin) -> None:
        super().__init__(agent, origin)
        self.stored = origin
        self.seen: dict[str | None, Entry] = {}
        self.tip: str | None = None
        self.cursor: str | None = None  # the row that a writer appends to, which need not be the tip
        self.since_reset: set[str | None] = set()  # the last reset and its descendants
        self.new_roots: dict[Entry, Entry] = {}

    def session(self) -> StoredSession:
        fields, origin = self.fields(), self.stored
        if origin.active_lines is not None:
            by_line = {row.line: row.id for row in fields["entries"]}
            ids = [by_line[line] for line in origin.active_lines if line in by_line]
            origin = replace(origin, active_lines=None, active_ids=ids)
        # If the stored index lists rows before a row with a null parent, the index shows that row's true parent.
        active = origin.active_ids or ()
        above = dict(zip(active[1:], active, strict=False))
        for root in self.new_roots:
            if (parent := self.seen.get(above.get(root.id))) and parent.start < root.start:
                root.parent = parent.id
        fields["origin"] = origin
        return StoredSession(**fields, new_roots=self.new_roots)

    def link(self, entry: Entry, record: Record) -> None:
        super().link(entry, record)
        if not entry.id:
            return
        if entry.flags & LEAF:
            self._move_tip(entry, record)
        else:
            self._append(entry, record)
        self.seen[entry.id] = entry
        if entry.flags & RESET:
            self.since_reset = {entry.id}
        elif entry.parent in self.since_reset:
            self.since_reset.add(entry.id)

    def _move_tip(self, leaf: Entry, record: Record) -> None:
        is_unknown = leaf.parent is not None and leaf.parent not in self.seen
        if is_unknown or "targetId" not in record or (self.since_reset and leaf.parent not in self.since_reset):
            leaf.parent = self.tip
        leaf.flags &= ~ASIDE  # on a leaf, `appendMode` is about the rows that follow
        self.tip, self.cursor = leaf.parent, string(record.get("appendParentId")) or leaf.parent

    def _append(self, row: Entry, record: Record) -> None:
        if string(record.get("type")) not in _TIP_TYPES:
            row.flags |= ASIDE
        if not row.flags & ASIDE:
            is_unknown = row.parent is not None and row.parent not in self.seen
            crosses_reset = self.since_reset and row.parent not in self.since_reset
            if is_unknown or crosses_reset or "parentId" not in record or row.parent == self.cursor:
                row.parent = self.tip
            elif row.parent is None and self.tip in self.seen:
                self.new_roots[row] = self.seen[self.tip]
            self.tip = row.id
        self.cursor = row.id
