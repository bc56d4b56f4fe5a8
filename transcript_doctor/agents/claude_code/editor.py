"""The edits that are particular to Claude Code."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from enum import Enum
from typing import NamedTuple

from ...adapter.editor import Editor
from ...adapter.requests import RewritesBlocks, ToolField
from ...core.blocks import Block
from ...core.entry import ASIDE, PROMPT, Entry
from ...core.fix import Edit, Fix
from ...storage import salvage, splice
from ...values import JsonPath, Record, array, dig, moment, string, timestamp
from .clients import CONTENT
from .parts import read_parts
from .reasons import Reason
from .session import ClaudeSession

_LAST_MOMENT = 253_370_764_800  # the year 9999


class _Removal(Enum):
    REMOVE = "remove"


REMOVE = _Removal.REMOVE  # in place of a new value


class BlockChange(NamedTuple):
    """One change to a message's content that removes a reason for the API to refuse the message."""

    reason: Reason
    row: Entry
    path: JsonPath  # relative to the message's content
    value: object
    step: str  # the description that a dry run prints
    safe: bool
    reported_at: Entry | None = None  # set if the change belongs to the finding on another row


class ClaudeEditor(Editor[ClaudeSession], RewritesBlocks):
    def retip(self, tip: Entry) -> list[Edit]:
        """Make every release resume from `tip`.

        The oldest releases pick the newest timestamp, the newest releases follow the pointer, and in a large file the
        last line decides.
        """
        session = self.session
        raw, notes = session.raw(tip), ["point resume at it"]
        others = [row for row in session.entries if row.id != tip.id and not row.flags & ASIDE]
        newest = max((seconds for row in others if (seconds := moment(row.time)) is not None), default=0.0)
        if (moment(tip.time) or 0) <= newest:
            raw = splice.set_value(raw, ("timestamp",), timestamp(min(max(newest, 0), _LAST_MOMENT) + 0.001))
            notes.insert(0, "date it newest")
        prompt = next((row for row in reversed(others) if row.kind == PROMPT and row.start < tip.start), tip)
        pointer = {
            "type": "last-prompt",
            "lastPrompt": session.text(tip if tip.kind == PROMPT else prompt)[:200],
            "leafUuid": tip.id,
            "sessionId": session.id,
        }
        note = f"move to the end of the file, {' and '.join(notes)}"
        return self.append(tip.line, note, raw, splice.encode(pointer)) + self.remove(tip)

    def field_path(self, record: Record, block: Block, field: ToolField) -> JsonPath | None:
        if block.kind == "call":
            return (*block.path, "input" if field == "arguments" else field)
        return (*block.path, "tool_use_id") if field == "id" else None

    def text_part(self, text: str) -> Record:
        return {"type": "text", "text": text}

    def set_values(self, row: Entry, values: Mapping[JsonPath, object], note: str) -> list[Edit]:
        return [self.change_content(row, note, {path[len(CONTENT) :]: value for path, value in values.items()})]

    def drop_tool_blocks(self, row: Entry, calls: Collection[str]) -> Fix:
        """A fix that takes these calls, or their results, out of the row."""
        blocks = [part for part in read_parts(self.session, row) if len(part.path) == 1]
        unwanted = [
            part
            for part in blocks
            if part.type in ("tool_use", "tool_result")
            and string(part.block.get("id") or part.block.get("tool_use_id")) in calls
        ]
        if len(unwanted) == len(blocks):
            return Fix(False, removes=[row])
        edit = self.change_content(row, "remove the block", {part.path: REMOVE for part in unwanted})
        return Fix(False, [edit], rewrites=[row])

    def fix_blocks(self, changes: list[BlockChange]) -> Fix:
        """A row that would be left with no block is taken out."""
        by_row: dict[Entry, list[BlockChange]] = {}
        for change in changes:
            by_row.setdefault(change.row, []).append(change)
        edits, removes, rewrites = [], [], []
        for row, own in by_row.items():
            values = {change.path: change.value for change in own}
            removed = sum(len(path) == 1 and value == REMOVE for path, value in values.items())
            if removed and removed == len(dig(self.session.record(row), *CONTENT)):
                removes.append(row)
            else:
                edits.append(self.change_content(row, own[0].step, values))
                if any(value != REMOVE or not own[0].safe for value in values.values()):
                    rewrites.append(row)
        return Fix(all(change.safe for change in changes), edits, removes, rewrites)

    def change_content(self, row: Entry, note: str, values: Mapping[JsonPath, object]) -> Edit:
        """Set or remove values in the message's content, in one pass however many they are."""
        expected = _number_of_blocks(self.session.raw(row))

        def change(raw: bytes) -> bytes:
            if _number_of_blocks(raw) != expected:  # An earlier edit moved the blocks; the next round retries.
                return raw
            return _changed(raw, {(*CONTENT, *path): value for path, value in values.items()})

        return Edit.of(row, note, change)


def _number_of_blocks(raw: bytes) -> int:
    return len(array(dig(salvage.record_in(raw), *CONTENT)))


def _changed(raw: bytes, values: Mapping[JsonPath, object]) -> bytes:
    """The bytes of a JSON value, with new values at these paths within it."""
    if () in values:
        return _encoded(values[()])
    below: dict[str | int, dict[JsonPath, object]] = {}
    for (key, *rest), value in values.items():
        below.setdefault(key, {})[tuple(rest)] = value
    present = list(splice.members(raw))
    kept = []
    for key, start, value_start, end in present:
        if not (inner := below.get(key)):
            kept.append(raw[start:end])
        elif inner.get(()) != REMOVE:
            kept.append(raw[start:value_start] + _changed(raw[value_start:end], inner))
    if present:
        separator = raw[present[0].end : present[1].start] if len(present) > 1 else b""
        raw = raw[: present[0].start] + separator.join(kept) + raw[present[-1].end :]
    for key in below.keys() - {member.key for member in present}:
        if (value := below[key].get((), REMOVE)) != REMOVE:
            raw = splice.set_value(raw, (key,), value)
    return raw


def _encoded(value: object) -> bytes:
    try:
        return splice.encode(value)
    except UnicodeEncodeError:  # half of a surrogate pair, which only an escape can hold
        return json.dumps(value, separators=(",", ":")).encode()
