"""pi's records as entries: file versions 1 to 4, and the ways of linking them that OpenClaw adds."""

from __future__ import annotations

import re
from typing import Any, ClassVar

from ...adapter.agent import Agent
from ...adapter.gaps import UNKNOWN_PARENT
from ...adapter.reading import Reading
from ...catalog import schema_problem
from ...core.entry import (
    ASIDE,
    ERROR,
    FAILED,
    HIDDEN,
    NOTICE,
    PROMPT,
    REPLY,
    RESULT,
    SUMMARY,
    SYSTEM,
    UNREADABLE,
    Entry,
)
from ...core.session import InvalidRecord, Origin
from ...storage import salvage
from ...storage.remains import foreign_lines
from ...storage.salvage import BadLine
from ...values import Record, dig, string
from .session import EDIT, LEAF, PiSession

_KINDS = {"compaction": SUMMARY, "branch_summary": SUMMARY, "custom_message": NOTICE}


class PiReader(Reading):
    continues_from_tip: ClassVar[bool] = False  # whether a row may leave out `parentId`

    def __init__(self, agent: Agent[Any], origin: Origin) -> None:
        super().__init__(agent, origin)
        self.header: Record = {}
        self.headers: list[tuple[int, str]] = []
        self.header_is_first = self.header_is_legible = self.linear = False
        self.first_kept: dict[str, str] = {}
        self.keys: dict[str, str] = {}
        self.edits: dict[str, str] = {}
        self.system_prompts: list[Entry] = []
        self.title = ""

    def session(self) -> PiSession:
        return PiSession(**self.fields())

    def fields(self) -> dict[str, Any]:
        """Read the file, and give the fields of its `PiSession`."""
        self._read()
        return dict(
            torn_header=self._take_torn_header(),
            **self.finish(),
            id=self.origin.key or string(self.header.get("id")),
            title=self.title,
            project=string(self.header.get("cwd")),
            header=self.header,
            header_is_first=self.header_is_first,
            header_is_legible=self.header_is_legible,
            headers=self.headers,
            linear=self.linear,
            first_kept=self.first_kept,
            keys=self.keys,
            edits=self.edits,
            system_prompts=self.system_prompts,
        )

    def _read(self) -> None:
        tip: str | None = None
        for index, (line, start, raw, record, flags) in enumerate(self.rows()):
            type_ = record.get("type")
            if index == 0:
                self.linear = _is_version_1(record) if type_ == "session" else not {"id", "parentId"} & record.keys()
                self.header_is_first = type_ == "session" and isinstance(record.get("id"), str)
                self.header_is_legible = self.header_is_first and not flags & HIDDEN
            if type_ == "session":
                self.header = self.header or record
                self.headers.append((start, string(record.get("id"))))
                continue
            id = f"#{len(self.entries) + 1}" if self.linear else string(record.get("id"))
            entry = Entry(line, start, len(raw), id, tip, SYSTEM, string(record.get("timestamp")), flags)
            self.classify(entry, record)
            if not self.linear:
                self.link(entry, record)
            if type_ == "compaction":
                kept = record.get("firstKeptEntryIndex")
                self.first_kept[id] = f"#{kept}" if self.linear else string(record.get("firstKeptEntryId"))
            elif type_ == "context_edit":
                self.edits[id] = string(record.get("targetId"))
                entry.kind = NOTICE if record.get("replacement") else SYSTEM
                entry.flags |= EDIT
            elif type_ == "session_info":
                self.title = string(record.get("name"))
            elif entry.kind == PROMPT and (key := string(record["message"].get("idempotencyKey"))):
                self.keys[id] = key
            self.entries.append(entry)
            tip = tip if entry.flags & ASIDE else entry.id or tip

    def _take_torn_header(self) -> BadLine | None:
        """A torn header has a rule of its own, so it does not count as a bad line too."""
        first = self.bad_lines[0] if self.bad_lines else None
        if self.header or not first or first.kind != salvage.TORN or first.records:
            return None
        remains = self.origin.source.read(first.start, first.end)
        is_on_top = not self.entries or first.start < self.entries[0].start
        is_a_row = re.search(rb'"parentId"|"type"\s*:\s*"(?!session")\w+"', remains)
        return self.bad_lines.pop(0) if is_on_top and not is_a_row and not foreign_lines(remains) else None

    def classify(self, entry: Entry, record: Record) -> None:
        type_, message = string(record.get("type")), record.get("message")
        if type_ != "message":
            entry.kind = _KINDS.get(type_, SYSTEM)
        elif not isinstance(message, dict) or not isinstance(role := message.get("role"), str):
            entry.kind = UNREADABLE
            self.invalid.append(InvalidRecord(entry.line, schema_problem("pi", record) or "", entry))
        elif role == "toolResult":
            entry.kind, entry.tools = RESULT, (string(message.get("toolCallId")),)
        elif role == "system":
            self.system_prompts.append(entry)
        elif role != "assistant":
            entry.kind = PROMPT if role == "user" else NOTICE
        elif message.get("stopReason") == "error":
            entry.kind = ERROR
            entry.flags |= FAILED
        elif not (content := message.get("content")):
            entry.kind = NOTICE
        else:
            entry.kind = REPLY
            if isinstance(content, list) and message.get("stopReason") != "aborted":
                entry.tools = tuple(string(block.get("id")) for block in content if dig(block, "type") == "toolCall")

    def link(self, entry: Entry, record: Record) -> None:
        key = "targetId" if record.get("type") == "leaf" else "parentId"
        entry.flags |= (LEAF if key == "targetId" else 0) | (ASIDE if record.get("appendMode") == "side" else 0)
        if key in record:
            entry.parent = None if record[key] is None else string(record[key]) or UNKNOWN_PARENT
        elif not (entry.id and self.continues_from_tip):
            entry.parent = entry.parent and UNKNOWN_PARENT
        if not entry.id:
            entry.flags |= HIDDEN
            self.unnamed.append(entry)


def _is_version_1(header: Record) -> bool:
    """Whether the version is below 2 by JavaScript's rules: "3" counts as 3, and other text is never below 2."""
    try:
        return float(header.get("version") or 1) < 2
    except (TypeError, ValueError, OverflowError):
        return False
