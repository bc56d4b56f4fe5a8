"""Edits of an assembled session. They are only ever made in memory, on the way to a rescue."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from ...adapter.editor import Editor
from ...adapter.requests import RewritesBlocks, ToolField
from ...adapter.rescue import as_line
from ...adapter.shrinking import put
from ...core.blocks import Block
from ...core.entry import Entry
from ...core.fix import Edit
from ...storage import salvage
from ...values import JsonPath, Record, mapping, value_at
from . import content
from .session import OpenCodeSession


class OpenCodeEditor(Editor[OpenCodeSession], RewritesBlocks):
    def field_path(self, record: Record, block: Block, field: ToolField) -> JsonPath | None:
        if block.kind != "call":
            return None
        if field == "arguments":
            return (
                (*block.path, "state", "input") if "input" in mapping(value_at(record, block.path)["state"]) else None
            )
        names = {"id": "callID", "name": "tool"} if self.session.generation == 1 else {"id": "id", "name": "name"}
        return (*block.path, names[field])

    def text_part(self, text: str) -> Record:
        return content.note(text)

    def set_values(self, row: Entry, values: Mapping[JsonPath, object], note: str) -> list[Edit]:
        def change(record: Record) -> None:
            for path, value in values.items():
                # The path of a file leads to its data, and a note takes the place of the whole file.
                put(record, path[:-1] if path[-1] in ("url", "uri", "data") else path, value)

        return [Edit.of(row, note, _changing(change))]

    def set_tail(self, request: Entry, tail: Entry | None) -> list[Edit]:
        note = f"keep the messages from line {tail.line} on" if tail else "keep no earlier message"
        return [Edit.of(request, note, _changing(lambda record: set_tail(record, tail.id if tail else "")))]

    def retip(self, tip: Entry) -> list[Edit]:
        """Only an undo makes the client stop short of the last message, so the undo is taken out of the header."""
        header = self.session.source.read(0, self.session.entries[0].start)
        change = _changing(lambda record: mapping(record.get("info")).pop("revert", None))
        return [Edit(1, 0, len(header), "take back the undo", change)]


def set_tail(request: Record, id: str) -> None:
    """Name the first earlier message that a compaction keeps. With an empty id it keeps none."""
    if "parts" in request:
        holders, key = [part for part in content.parts_of(request) if part.get("type") == "compaction"], "tail_start_id"
    else:
        request["metadata"] = mapping(request.get("metadata"))
        holders, key = [request["metadata"]], "keepID"
    for holder in holders:
        if holder.pop(key, None) and key == "keepID":
            holder.pop("recent", None)  # The client makes this text anew from the messages that are kept.
        if id:
            holder[key] = id


def _changing(change: Callable[[Record], object]) -> Callable[[bytes], bytes]:
    def changed(raw: bytes) -> bytes:
        record = salvage.record_in(raw)
        change(record)
        return as_line(record)

    return changed
