"""Edit a rollout without invalidating the byte offsets that Codex has stored.

Codex stores how far its history view has read (the cursor), and where each fork's inherited rows end (the cut).
"""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import Protocol

from ...adapter.editor import Editor
from ...adapter.requests import MendsStrayResults, RewritesBlocks, ToolField
from ...core.blocks import Block, as_json
from ...core.entry import Entry
from ...core.fix import Edit, Fix
from ...storage import salvage, splice
from ...storage.salvage import BadLine
from ...values import JsonPath, Record, dig
from .fitting import fitted
from .header import REQUIRED
from .items import item_in
from .numbering import Anchor
from .places import cuts_into
from .session import CodexSession

_NEEDED = (*REQUIRED, "history_mode", "history_base")
_STAY_AS_THEY_ARE = (salvage.INVALID_UTF8, salvage.SURROGATE, salvage.UNCHECKED)  # no fix calls `clean` for these


class Span(Protocol):
    @property
    def line(self) -> int: ...
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


class CodexEditor(Editor[CodexSession], RewritesBlocks, MendsStrayResults):
    """If an edit would move a stored offset, its method returns no edits, and the user needs `rescue` instead."""

    def rewrite(self, row: Span, note: str, change: Callable[[bytes], bytes]) -> list[Edit]:
        """Change one record.

        In a paginated rollout the record keeps its length. It may grow only if no stored offset lies after it.
        """
        if row.start < 0:  # The row is inherited from another rollout.
            return []
        may_grow = False

        def in_place(raw: bytes) -> bytes:
            new = change(raw)
            if not self._keeps_lengths or (may_grow and len(new) > len(raw)):
                return new
            return fitted(new, len(raw)) or raw

        old = self.session.source.read(row.start, row.end)
        may_grow = len(change(old)) > len(old) and not self.is_pinned(row.start)
        return [Edit(row.line, row.start, row.end, note, in_place)] if in_place(old) != old else []

    def field_path(self, record: Record, block: Block, field: ToolField) -> JsonPath | None:
        item, path = item_in(record)
        key = "call_id" if field == "id" else field
        return (*path, key) if key in item else None

    def text_part(self, text: str) -> Record:
        return {"type": "input_text", "text": text}

    def set_values(self, row: Entry, values: Mapping[JsonPath, object], note: str) -> list[Edit]:
        return self.rewrite(row, note, lambda raw: splice.set_values(raw, values))

    def mend_stray_results(self, row: Entry, calls: Collection[str], follows: Entry | None) -> Fix | None:
        """An app can begin a turn with a tool's output in place of a prompt, so the output becomes that prompt."""
        item, path = item_in(self.session.record(row))
        output = item.get("output")
        content = output if isinstance(output, list) else [self.text_part(as_json(output))]
        message = {"type": "message", "role": "user", "content": content}
        edits = self.set_values(row, {path: message}, "send the output as a message of the user")
        return Fix(False, edits, rewrites=[row]) if edits else None

    def clean(self, bad: BadLine) -> list[Edit]:
        if not self._keeps_lengths or (self._cleaning_restores_offsets and self.is_pinned(bad.start)):
            return super().clean(bad)
        return self._blank_gaps(bad) or self._rebuild(bad)

    def _blank_gaps(self, bad: BadLine) -> list[Edit]:
        """Overwrite the damage with blanks, so that no record moves.

        Return no edits if a record spans several lines, or has no room for a line ending after it.
        """
        source, (first, *later) = self.session.source, bad.gaps()
        records = (source.read(*span) for span in bad.records)
        if any(end - start < len(self.newline) for start, end in later):
            return []
        if any(salvage.on_one_line(record) != record for record in records):
            return []
        note = "overwrite all but the whole records with spaces" if later else "overwrite it with spaces"
        return [
            Edit.replacing(bad.line, start, end, "" if at else note, self._blank(start, end - start))
            for at, (start, end) in enumerate([first, *later])
        ]

    def _rebuild(self, bad: BadLine) -> list[Edit]:
        records, length = self._records_in(bad), bad.end - bad.start
        excess = sum(map(len, records)) - length
        if excess > 0 and not self.is_pinned(bad.start):
            return super().clean(bad)
        for at, record in enumerate(records):
            if excess > 0 and (shorter := fitted(record, len(record) - excess) or fitted(record, len(record) - 1)):
                records[at], excess = shorter, excess - (len(record) - len(shorter))
        if excess > 0:
            return []
        note = "write each whole record anew, on a line of its own and in the same space"
        new = self._blank(bad.start, -excess) + b"".join(records)
        return [Edit.replacing(bad.line, bad.start, bad.end, note, new)]

    def write_header(self) -> list[Edit]:
        """Write a valid header. If the damage moved the rows, the header gets the length that moves them back."""
        old = self.session.header
        whole = header_for(self.session)
        new = splice.encode(whole) + self.newline
        length = old.end - old.start
        if self._keeps_lengths and self.is_pinned(old.start):
            needed = {key: value for key, value in whole["payload"].items() if key in _NEEDED}
            choices = [new] if old.record else [new, splice.encode(whole | {"payload": needed}) + self.newline]
            fits = (fitted(each, size) for size in (length - self.drift, length) for each in choices)
            new = next(filter(None, fits), b"")
        return [Edit.replacing(old.line, old.start, old.end, "write the header", new)] if new else []

    def is_pinned(self, offset: int) -> bool:
        """Whether Codex has stored an offset after this one, so that an edit here must not change the length."""
        cursor = self.session.surroundings.cursor
        if not self._keeps_lengths:
            return False
        return bool(cursor and cursor.offset > offset) or self._last_cut > offset

    @cached_property
    def drift(self) -> int:
        """How many bytes the damage has added before the stored offsets, not counting a byte order mark."""
        if not (anchor := self._anchor):
            return 0
        mark = len(BOM_UTF8) * self.session.source.has_bom()
        return Anchor(anchor.offset + mark, anchor.ordinal).drift(self.session.numbering)

    @property
    def restores_offsets(self) -> bool:
        """Whether mending the header or the bad lines moves the rows back to where Codex has them."""
        return self._cleaning_restores_offsets or bool(self.session.header_problem and self.drift < 0)

    @property
    def _keeps_lengths(self) -> bool:
        return self.session.is_paginated and not self.session.is_detached

    @cached_property
    def _anchor(self) -> Anchor | None:
        return self.session.surroundings.cursor or max(self._cuts, default=None)

    @cached_property
    def _cuts(self) -> list[Anchor]:
        name = self.session.file_name
        return cuts_into(name.rollout, self.session.path) if name else []

    @cached_property
    def _last_cut(self) -> int:
        return max((cut.offset for cut in self._cuts), default=0)

    @cached_property
    def _cleaning_restores_offsets(self) -> bool:
        """Whether removing the bad lines makes the stored offsets right again.

        That happens if junk was inserted, or a newline removed, after Codex stored the offsets.
        """
        if not self.drift or not self.session.header.record:
            return False
        cleaned = (
            bad for bad in self.session.bad_lines if bad.kind not in _STAY_AS_THEY_ARE and self.is_pinned(bad.start)
        )
        return self.drift == sum(bad.end - bad.start - sum(map(len, self._records_in(bad))) for bad in cleaned)

    def _records_in(self, bad: BadLine) -> list[bytes]:
        return [salvage.on_one_line(self.session.source.read(*span)) + self.newline for span in bad.records]

    def _blank(self, start: int, length: int) -> bytes:
        """Blank lines that fill the span, with a line ending at each stored offset inside it."""
        blank = bytearray(b" " * length)
        anchors = filter(None, (self.session.surroundings.cursor, *self._cuts))
        for end in (length, *(anchor.offset - start for anchor in anchors)):
            if 0 < end <= length:
                newline = self.newline[-end:]
                blank[end - len(newline) : end] = newline
        return bytes(blank)


def header_for(session: CodexSession) -> Record:
    """A header that Codex accepts, with all that is left of the old one."""
    old, facts = session.header, session.facts
    record: Record = {"timestamp": facts["timestamp"]}
    if session.is_paginated:
        inherited = dig(facts, "history_base", "end_ordinal_exclusive")
        record["ordinal"] = inherited if type(inherited) is int else 0
    record |= {key: value for key, value in old.record.items() if type(value) is type(record.get(key, value))}
    was_own_session = "session_id" in facts and facts["session_id"] == old.payload.get("id")
    return record | {
        "type": "session_meta",
        "payload": facts | ({"session_id": facts["id"]} if was_own_session else {}),
    }
