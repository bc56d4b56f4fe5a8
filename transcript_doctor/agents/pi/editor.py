"""The edits that are particular to pi's format."""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from codecs import BOM_UTF8
from collections.abc import Collection, Mapping
from typing import ClassVar

from ...adapter.abilities import RedirectsReferences
from ...adapter.editor import Editor
from ...adapter.requests import MendsStrayResults, RewritesBlocks, ToolField, last_of
from ...core.blocks import Block
from ...core.entry import REPLY, Entry, by_position
from ...core.fix import Edit, Fix, Waiver
from ...storage import salvage, splice
from ...values import UUID_PATTERN, JsonPath, Record, dig, mapping, new_id, string
from .projects import lost_project
from .session import LEAF, PiSession

_RESULT_KEYS = {"id": "toolCallId", "name": "toolName"}
_COUNTS = ("input", "output", "cacheRead", "cacheWrite")
_NO_USAGE = {**dict.fromkeys(_COUNTS, 0), "totalTokens": 0, "cost": dict.fromkeys((*_COUNTS, "total"), 0)}


class PiEditor(Editor[PiSession], RedirectsReferences, RewritesBlocks, MendsStrayResults):
    without_a_project: ClassVar[str] = ", with no `cwd` since nothing tells the project; resume it by its path"

    def parent_key(self, row: Entry) -> str:
        return "" if self.session.linear else "targetId" if row.flags & LEAF else "parentId"

    def redirect(self, removed: Mapping[str, Entry]) -> list[Edit]:
        """Update each compaction whose reference to its first kept row would break when these rows are removed."""
        by_id = {row.id: row for row in self.session.entries}
        compactions = [(by_id[id], kept) for id, kept in self.session.first_kept.items() if id in by_id]
        first_children = {row.parent: row for row in reversed(self.session.entries)}
        edits: list[Edit] = []
        gone = sorted(row.start for row in removed.values())
        for compaction, kept in compactions:
            if self.session.linear and kept in by_id and (earlier := bisect_left(gone, by_id[kept].start)):
                index = int(kept.removeprefix("#")) - earlier
                edits += self.set_field(compaction, ("firstKeptEntryIndex",), index, "keep from the same row as before")
            elif not self.session.linear and kept in removed:
                heir = _heir_on_the_chain(compaction, kept, by_id, removed)
                heir = heir or _heir_by_descent(by_id[kept], compaction, first_children, removed)
                edits += self.set_field(compaction, ("firstKeptEntryId",), heir.id, f"keep from line {heir.line}")
        return edits

    def field_path(self, record: Record, block: Block, field: ToolField) -> JsonPath | None:
        return (*block.path, field) if block.kind == "call" else ("message", _RESULT_KEYS[field])

    def text_part(self, text: str) -> Record:
        return {"type": "text", "text": text}

    def set_values(self, row: Entry, values: Mapping[JsonPath, object], note: str) -> list[Edit]:
        return [Edit.of(row, note, lambda raw: splice.set_values(raw, values))]

    def mend_stray_results(self, row: Entry, calls: Collection[str], follows: Entry | None) -> Fix | None:
        """Add the missing call to the reply that the neighbouring results answer, or else to a new reply."""
        session, note = self.session, "add the call, with no arguments"
        record = session.record(row)
        name = string(dig(record, "message", "toolName")) or "tool"
        call = {"type": "toolCall", "id": row.tools[0], "name": name, "arguments": {}}
        if not row.tools[0] or session.linear:  # Version 1 counts rows, so a new row would shift its compactions.
            return None
        if follows and follows.kind == REPLY and follows.tools:
            edit = Edit.of(follows, note, lambda raw: splice.append(raw, ("message", "content"), splice.encode(call)))
            return Fix(True, [edit], rewrites=[follows])
        id = new_id("call", row.id)[:8]
        message = {"role": "assistant", "content": [call], **self._model_near(row), "usage": _NO_USAGE}
        message |= {"stopReason": "toolUse", "timestamp": dig(record, "message", "timestamp")}
        reply = {"type": "message", "id": id, "parentId": record.get("parentId"), "timestamp": row.time}
        edits = [Edit.inserting(row.line, row.start, note, splice.encode(reply | {"message": message}) + self.newline)]
        edits += self.set_field(row, ("parentId",), id, "")
        for compaction in (each for each in session.entries if session.first_kept.get(each.id) == row.id):
            edits += self.set_field(compaction, ("firstKeptEntryId",), id, "")
        return Fix(True, edits, waivers=[Waiver.ADDS])

    def _model_near(self, row: Entry) -> Record:
        """The model fields of a nearby reply.

        pi resumes with the model of the last reply, so a reply that we add must name the model that the session used.
        """
        entries = self.session.entries
        at = bisect_left(entries, row.start, key=by_position)
        reply = last_of(entries[:at], REPLY) or last_of(entries, REPLY)
        message = mapping(self.session.record(reply).get("message")) if reply else {}
        return {key: message[key] for key in ("api", "provider", "model") if key in message}

    def new_header(self) -> Edit:
        """Prepend a header, made of what is left of the old one and what the file's name and folder tell."""
        session, torn = self.session, self.session.torn_header
        legible = _legible_fields(session.source.read(torn.start, torn.end)) if torn else {}
        time = next((row.time for row in session.entries if row.time), "")
        named = self.id_in_name(os.path.splitext(os.path.basename(session.path))[0])
        id = named if named.isprintable() and named else new_id(time)
        header = {"type": "session", "version": 1 if session.linear else 3, "id": id, "timestamp": time, **legible}
        header |= {key: value for key, value in session.header.items() if key != "id" or isinstance(value, str)}
        if "cwd" not in header and (project := lost_project(session)):
            header["cwd"] = project
        top = len(BOM_UTF8) if session.source.has_bom() else 0
        start, end = (torn.start, torn.end) if torn else (top, top)
        note = "write a session header" + ("" if "cwd" in header else self.without_a_project)
        return Edit.replacing(1, start, end, note, splice.encode(header) + self.newline)

    def id_in_name(self, name: str) -> str:
        return found[0] if (found := UUID_PATTERN.search(name)) else ""


def _legible_fields(torn_header: bytes) -> dict[str, str]:
    fields = re.findall(rb'"(?:id|timestamp|cwd)"\s*:\s*' + splice.STRING, torn_header)
    return {key: value for field in fields for key, value in salvage.record_in(b"{%s}" % field).items() if value}


def _heir_on_the_chain(
    compaction: Entry, kept: str, by_id: Mapping[str, Entry], removed: Mapping[str, Entry]
) -> Entry | None:
    """The first row after `kept` that is not removed; None if the compaction's chain does not lead to `kept`."""
    heir = row = compaction
    while (parent := by_id.get(row.parent or "")) and parent.start < row.start and parent.start >= by_id[kept].start:
        if parent.id == kept:
            return heir
        row, heir = parent, heir if parent.id in removed else parent
    return None


def _heir_by_descent(
    row: Entry, compaction: Entry, first_children: Mapping[str | None, Entry], removed: Mapping[str, Entry]
) -> Entry:
    """The row's first descendant that is not removed.

    This serves when the compaction's chain is broken now, and may lead to that descendant after the repair.
    """
    while (child := first_children.get(row.id)) and row.start < child.start < compaction.start:
        if child.id not in removed:
            return child
        row = child
    return compaction
