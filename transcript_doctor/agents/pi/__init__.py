"""pi's session files, versions 1 to 4, and OpenClaw's, which add a few kinds of row."""

from __future__ import annotations

import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping

from ...catalog import violation
from ...core.chains import Chain, Index
from ...core.entry import (
    ASIDE,
    ERROR,
    FAILED,
    FIRST_FORMAT_FLAG,
    HIDDEN,
    NOTICE,
    PROMPT,
    REPLY,
    RESULT,
    SENT,
    SUMMARY,
    SYSTEM,
    UNREADABLE,
    UUID_PATTERN,
    Client,
    Edit,
    Entry,
    Record,
    Resumed,
    Violation,
    new_id,
)
from ...core.gaps import UNKNOWN_PARENT
from ...core.session import Context, Transcript, dig, pair_up, spending, string, text_of, total
from ...storage import salvage, splice
from ...storage.salvage import Damage, Row
from ...storage.source import Source
from ..openclaw import side_files as openclaw

LEAF = FIRST_FORMAT_FLAG  # moves the tip to its `targetId`, which we hold as its parent

_TYPES = {
    "message",
    "compaction",
    "branch_summary",
    "custom",
    "custom_message",
    "model_change",
    "thinking_level_change",
}
_KINDS = {"compaction": SUMMARY, "branch_summary": SUMMARY, "custom_message": NOTICE}
_INPUT_TOKENS = ("input", "cacheRead", "cacheWrite")


class Pi(Transcript):
    format = agent = "pi"

    def __init__(self, path: str, source: Source, rows: Iterable[Row], damage: list[Damage]) -> None:
        super().__init__(path, source, damage)
        self.header: Record = {}
        self.header_is_first = self.header_is_legible = False
        self.torn_header: Damage | None = None
        self.linear = False  # version 1, which has no ids
        self.first_kept: dict[str, str] = {}  # by the id of the compaction
        self.keys: dict[str, str] = {}  # idempotency keys, by the id of the prompt
        self.marked: set[str] = set()  # ids of prompts that hold OpenClaw's internal context
        self.counters: Record | None = None  # OpenClaw's, where a database gave them
        self._is_openclaw = openclaw.is_home_of(path)
        self._read(rows)
        self.session = string(self.header.get("id"))
        if self._is_openclaw:
            self.format, self.agent = "openclaw", "OpenClaw"

    @staticmethod
    def claims(record: Record) -> bool:
        type_ = string(record.get("type"))
        if type_ == "session":
            return "id" in record and "timestamp" in record and "cwd" in record
        if type_ == "message":
            is_message = string(dig(record, "message", "role")) in ("user", "assistant", "toolResult")
            return is_message and ("parentId" in record or ("timestamp" in record and "timestamp" in record["message"]))
        return type_ in _TYPES and "id" in record and "parentId" in record and "timestamp" in record

    def _read(self, rows: Iterable[Row]) -> None:
        tip: str | None = None
        usable = 0
        for index, (line, start, raw, record, flags) in enumerate(rows):
            is_header = record.get("type") == "session"
            if index == 0:
                self.linear = total(record, "version") < 2 if is_header else not {"id", "parentId"} & record.keys()
                self.header_is_first = is_header and isinstance(record.get("id"), str)
                self.header_is_legible = self.header_is_first and not flags & HIDDEN
            if is_header:
                self.header = self.header or record
                continue
            entry = Entry(
                line, start, len(raw), string(record.get("id")), tip, SYSTEM, string(record.get("timestamp")), flags
            )
            self._classify(entry, record)
            if self.linear:
                usable += entry.kind is not UNREADABLE
                entry.id = f"#line-{line}" if entry.kind is UNREADABLE else f"#{usable}"
            else:
                self._link(entry, record)
            if record.get("type") == "compaction":
                kept = record.get("firstKeptEntryIndex")
                self.first_kept[entry.id] = f"#{kept}" if self.linear else string(record.get("firstKeptEntryId"))
            if entry.kind is PROMPT and (key := string(record["message"].get("idempotencyKey"))):
                self.keys[entry.id] = key
            if entry.kind is PROMPT and openclaw.INTERNAL_MARKER.search(text_of(record["message"].get("content"))):
                self.marked.add(entry.id)
            self._is_openclaw = self._is_openclaw or bool(self.marked) or openclaw.wrote(record)
            self.entries.append(entry)
            tip = tip if entry.flags & ASIDE else entry.id or tip
        first = self.damage[0] if self.damage else None
        if not self.header and first and first.kind == salvage.TORN and not first.records:
            is_on_top = not self.entries or first.start < self.entries[0].start
            if is_on_top and b'"parentId"' not in self.source.read(first.start, first.end):
                self.torn_header = self.damage.pop(0)

    def _classify(self, entry: Entry, record: Record) -> None:
        type_, message = string(record.get("type")), record.get("message")
        if type_ != "message":
            entry.kind = _KINDS.get(type_, SYSTEM)
        elif not isinstance(message, dict) or not isinstance(role := message.get("role"), str):
            entry.kind = UNREADABLE
            self.violations.append(Violation(entry.line, violation("pi", record) or "", entry))
        elif role == "toolResult":
            entry.kind, entry.tools = RESULT, (string(message.get("toolCallId")),)
        elif role != "assistant":
            entry.kind = PROMPT if role == "user" else NOTICE
        elif message.get("stopReason") == "error":
            entry.kind = ERROR
            entry.flags |= FAILED
        elif openclaw.is_bookkeeping(message) or not (content := message.get("content")):
            entry.kind = NOTICE
        else:
            entry.kind = REPLY
            if isinstance(content, list) and message.get("stopReason") != "aborted":
                entry.tools = tuple(string(block.get("id")) for block in content if dig(block, "type") == "toolCall")

    def _link(self, entry: Entry, record: Record) -> None:
        key = "targetId" if record.get("type") == "leaf" else "parentId"
        entry.flags |= (LEAF if key == "targetId" else 0) | (ASIDE if record.get("appendMode") == "side" else 0)
        if key in record:
            entry.parent = None if record[key] is None else string(record[key]) or UNKNOWN_PARENT
        elif entry.id and not os.path.basename(os.path.dirname(os.path.abspath(self.path))).startswith("--"):
            self._is_openclaw = True  # outside pi's own folders, this is its way of continuing from the tip
        else:
            entry.parent = entry.parent and UNKNOWN_PARENT
        if not entry.id:
            entry.flags |= HIDDEN
            self.unnamed.append(entry)

    def resume(self, index: Index, clients: list[Client], as_written: bool) -> list[Resumed]:
        tip = next((row for row in reversed(index.rows) if not row.flags & ASIDE), None)
        if as_written and self.unnamed and self.unnamed[-1] is self.entries[-1]:
            tip = self.unnamed[-1]
        if self.linear or not tip:
            chain, failure = Chain({}, dict.fromkeys(reversed(index.rows) if tip else ())), ""
        else:
            chain = index.chain(tip)
            failure = "hangs" if chain.root.parent in index.by_id else ""
        if as_written and not self.header_is_legible:
            failure = "wipes or refuses the file"
        elif as_written and (self.null_line or any(each.row and chain.holds(each.row) for each in self.violations)):
            failure = "fails to load the file"
        sent = [] if failure else self.context(chain, index).rows
        return [Resumed(client, sent, tip, failure) for client in clients]

    def context(self, chain: Chain, index: Index) -> Context:
        rows = chain.rows()[::-1]
        if compactions := [at for at, row in enumerate(rows) if row.id in self.first_kept]:
            last = compactions[-1]
            start = next((at for at in range(last) if rows[at].id == self.first_kept[rows[last].id]), last)
            kept = [row for row in rows[start:last] if row.id not in self.first_kept]
            rows = [rows[last], *kept, *rows[last + 1 :]]
        return pair_up([row for row in rows if row.kind in SENT or row.kind is ERROR])

    def spent(self) -> str:
        usages = [dig(self.record(row), "message", "usage") for row in self.entries if row.kind is NOTICE]
        counters = self.counters if self.counters is not None else openclaw.counters(self.path, self.session)
        counted = total(counters, "inputTokens", "outputTokens") or total(counters, "totalTokens")
        replied = sum(total(usage, *_INPUT_TOKENS, "output") for usage in usages)
        return spending(max(counted, replied), total(counters, "estimatedCostUsd"))

    def content(self, row: Entry) -> object:
        record = self.record(row)
        return dig(record, "message", "content") or record.get("summary") or record.get("content")

    def input_tokens(self, row: Entry) -> float:
        return total(dig(self.record(row), "message", "usage"), *_INPUT_TOKENS)

    def is_internal(self, prompt: Entry) -> bool:
        """Whether the row says that the system, not the user, sent it."""
        return dig(self.record(prompt), "message", "provenance", "kind") in ("inter_session", "internal_system")

    def relink(self, row: Entry, parent: Entry | None) -> Edit:
        edit = super().relink(row, parent)
        if self.linear:
            return row.edit("", bytes)
        return self.set_field(row, ("targetId",), parent and parent.id, edit.note) if row.flags & LEAF else edit

    def redirect(self, removed: Mapping[str, Entry]) -> Iterator[Edit]:
        index = Index(self.entries)
        for compaction, kept in self.first_kept.items():
            if kept in removed and compaction in index.by_id and not self.linear:
                above = index.chain(index.by_id[compaction]).rows()
                after_kept = above[: next((at for at, row in enumerate(above) if row.id == kept), 1)]
                if heir := next((row for row in reversed(after_kept) if row.id not in removed), None):
                    yield self.set_field(above[0], ("firstKeptEntryId",), heir.id, f"keep from line {heir.line}")

    def new_header(self) -> Edit:
        """Prepend a header, made of what is left of the old one and what the file's name tells."""
        torn = self.torn_header
        remains = self.source.read(torn.start, torn.end).decode(errors="replace") if torn else ""
        legible = dict(re.findall(r'"(id|timestamp|cwd)"\s*:\s*"([^"\\]+)"', remains))
        stem = os.path.splitext(os.path.basename(self.path))[0]
        time = next((row.time for row in self.entries if row.time), "")
        named = found[0] if (found := UUID_PATTERN.search(stem)) else stem if self.format == "openclaw" else ""
        id = named if named.isprintable() and named else new_id(time)
        header = {"type": "session", "version": 1 if self.linear else 3, "id": id, "timestamp": time, **legible}
        header |= {key: value for key, value in self.header.items() if key != "id" or isinstance(value, str)}
        top = len(BOM_UTF8) if self.source.read(0, len(BOM_UTF8)) == BOM_UTF8 else 0
        start, end = (torn.start, torn.end) if torn else (top, top)
        return Edit(1, start, end, "write a session header", lambda _: splice.encode(header) + self.newline)

    def insert_prompt(self, text: str, time: str, millis: int, parent: Entry | None, child: Entry | None) -> list[Edit]:
        id = new_id(text, time)
        message = {"role": "user", "content": [{"type": "text", "text": text}], "timestamp": millis}
        row = splice.encode(
            {"type": "message", "id": id, "parentId": parent and parent.id, "timestamp": time, "message": message}
        )
        if not child:
            return [self.append(parent.line if parent else 1, "put the prompt back after it", row)]
        return [
            self.set_field(child, ("targetId" if child.flags & LEAF else self.parent_key,), id, "link to that prompt"),
            Edit(
                child.line,
                child.start,
                child.start,
                "put the prompt back before it",
                lambda old: old + row + self.newline,
            ),
        ]

    def describe(self) -> tuple[str, str]:
        settings = (self.record(row) for row in reversed(self.entries) if row.kind is SYSTEM)
        title = next((string(record.get("name")) for record in settings if record.get("type") == "session_info"), "")
        return title, string(self.header.get("cwd"))

    def lock_holder(self) -> str:
        return openclaw.lock_holder(self.path)

    def resume_command(self, path: str) -> list[str]:
        return ["pi", "--session", os.path.abspath(path)] if self.format == "pi" else []
