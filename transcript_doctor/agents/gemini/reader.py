"""Gemini CLI's records as edits and entries: the log, and the single document of older releases."""

from __future__ import annotations

import json
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import replace

from ...adapter.agent import Agent
from ...adapter.genai_parts import tool_ids
from ...adapter.reading import Reading
from ...core.entry import FRESH, HIDDEN, PROGRESS, PROMPT, REPLY, RESULT, SUMMARY, SYSTEM, Entry
from ...core.session import Origin
from ...errors import DoctorError
from ...lint.separators import hidden_by_separator
from ...storage import salvage, splice
from ...storage.lines import read_rows
from ...storage.salvage import Row
from ...values import JsonPath, Record, array, dig, moment, string
from .home import project_of
from .log import Change, Clear, Messages, Put, Rearrange, Rewind
from .resets import Resets
from .rewinds import LostTargets
from .rows import DOCUMENT_OPENING, MAX_DOCUMENT, is_header, is_indented_document
from .session import NESTED, ONLY_CALLS, UNSENT, BrokenRewind, GeminiSession

_CONTEXT = ("<session_context>", "<hook_context>")
_SUMMARY = "<state_snapshot>"


def opening_text(content: object) -> str:
    """A prompt's first part, which decides whether the client resumes it. A part with no text gives a placeholder."""
    for part in content if isinstance(content, list) else [content]:
        text = part.get("text", "[part]") if isinstance(part, dict) else part
        if opening := string(text).lstrip():
            return opening
    return ""


def is_written_by_client(opening: str) -> bool:
    return opening.startswith((*_CONTEXT, _SUMMARY))


class GeminiReader(Reading):
    def __init__(self, agent: Agent[GeminiSession], origin: Origin) -> None:
        super().__init__(agent, origin)
        self.messages = Messages(as_written=False)
        self.latest: dict[str, Entry] = {}  # the last version of each message, dropped or not
        self.legible: list[Change] = []
        self.metadata: Record = {}
        self.legible_keys: set[str] = set()
        self.resets = Resets()
        self.broken_rewinds: list[BrokenRewind] = []
        self.patches: list[Entry] = []
        self.stray_patches: list[Entry] = []
        self.lost_targets = LostTargets(origin.source, self.bad_lines)
        self.is_document = False
        self.last_summary: Entry | None = None
        self.torn_line = 0

    def session(self) -> GeminiSession:
        for line, start, raw, record, flags in self._records():
            self._read(Entry(line, start, len(raw), "", None, SYSTEM, flags=flags), raw, record)
        conversation, parent = list(self.messages.by_id.values()), None
        for row in conversation:
            row.parent, row.flags, parent = parent, row.flags | (0 if parent else FRESH), row.id
        return GeminiSession(
            **self.finish(),
            id=string(self.metadata.get("sessionId")),
            title=string(self.metadata.get("summary")),
            project=project_of(self.origin.path),
            legible=self.legible,
            conversation=conversation,
            has_header=all(self.metadata.get(key) for key in ("sessionId", "projectHash")),
            header_is_legible=len(self.legible_keys) == 2,
            is_subagent=self.metadata.get("kind") == "subagent",
            project_hash=string(self.metadata.get("projectHash")),
            version=self.metadata.get("version"),
            updated=moment(self.metadata.get("lastUpdated")),
            resets=self.resets.found,
            broken_rewinds=self.broken_rewinds,
            patches=self.patches,
            stray_patches=self.stray_patches,
            is_document=self.is_document,
            torn_line=self.torn_line,
        )

    def _records(self) -> Iterator[Row]:
        source = self.origin.source
        if is_indented_document(source):
            yield from self._document()
            return
        unreadable_at = len(BOM_UTF8) if source.has_bom() else -1
        for line, start, raw, record, flags in self.rows():
            flags |= hidden_by_separator(line, start, raw, self.bad_lines)
            yield line, start, raw, record, flags | (HIDDEN if start == unreadable_at else 0)

    def _document(self) -> Iterator[Row]:
        source, self.is_document = self.origin.source, True
        if source.size > MAX_DOCUMENT:
            raise DoctorError(f"not checked: a JSON document may have at most {MAX_DOCUMENT >> 20} MiB")
        why = "repair does not edit Gemini CLI's older, single-document sessions"
        self.origin = replace(self.origin, read_only=self.origin.read_only or why)
        raw = source.read(0, source.size)
        try:
            document = salvage.parse(raw.removeprefix(BOM_UTF8))
        except (ValueError, RecursionError) as error:
            self.torn_line = error.lineno if isinstance(error, json.JSONDecodeError) else 1
            if opening := DOCUMENT_OPENING.match(raw):
                self.metadata["sessionId"] = opening[1].decode(errors="replace")
            yield from ((*row[:4], HIDDEN) for row in read_rows(source, [], self.agent.is_row))
            return
        if isinstance(document, dict):
            yield 1, 0, raw, document, HIDDEN if source.has_bom() else 0

    def _read(self, row: Entry, raw: bytes, record: Record) -> None:
        """Apply one record. The kinds of record are tested in the same order as in the client."""
        if isinstance(target := record.get("$rewindTo"), str):
            self._rewind(row, target)
        elif isinstance(patch := record.get("$patch"), dict):
            self._patch(row, patch)
        elif isinstance(record.get("id"), str):
            self._put(row, record)
        elif isinstance(changes := record.get("$set"), dict):
            self._set(row, changes)
            if isinstance(changes.get("messages"), list):
                row.time = string(changes.get("lastUpdated"))
                self._replace_all(row, raw, list(_listed(row, raw, record["$set"], ("$set", "messages"))))
        elif is_header(record):
            self._set(row, record)
            self.resets.note_header(record["sessionId"])
            for listed, message in _listed(row, raw, record, ("messages",)):
                self._put(listed, message)

    def _apply(self, row: Entry, change: Change) -> None:
        self.messages.apply(change)
        if not row.flags & HIDDEN:
            self.legible.append(change)

    def _set(self, row: Entry, changes: Record) -> None:
        self.metadata.update(changes)
        if len(self.legible_keys) < 2 and not row.flags & HIDDEN:
            self.legible_keys.update(key for key in ("sessionId", "projectHash") if changes.get(key))

    def _put(self, row: Entry, message: Record) -> None:
        id, live = message["id"], self.messages.by_id
        row.id, row.time = id or "(no id)", string(message.get("timestamp"))
        _classify(row, message)
        row.parent = live[id].parent if id in live else live[next(reversed(live))].id if live else None
        row.flags |= 0 if row.parent else FRESH
        if earlier := self.latest.get(id):
            earlier.id = f"{id}#{len(self.entries)}"
            # Where the client cannot read this version, the earlier one is still its message.
            if not row.flags & HIDDEN:
                earlier.kind, earlier.tools = PROGRESS, ()
        self.latest[id] = row
        self.last_summary = row if row.kind == SUMMARY else self.last_summary
        self.entries.append(row)
        self.resets.note_message()
        self._apply(row, Put(id, row))

    def _replace_all(self, row: Entry, raw: bytes, listed: list[tuple[Entry, Record]]) -> None:
        for entry, message in listed:
            entry.id = message["id"]
            _classify(entry, message)
        reset = self.resets.examine(row, raw, [entry for entry, _ in listed], self.messages.by_id)
        self._apply(row, Clear(reset is not None and reset.is_accident))
        for entry, message in listed:
            self._put(entry, message)

    def _rewind(self, row: Entry, target: str) -> None:
        live = self.messages.by_id
        if target in live or not live:
            self._apply(row, Rewind(target, target))
            return
        broken = self.lost_targets.examine(row, target, live.values(), was_read=target in self.latest)
        self.broken_rewinds.append(broken)
        self._apply(row, Rewind(target, broken.target.id if broken.target else None))

    def _patch(self, row: Entry, patch: Record) -> None:
        if updates := updates_in(patch):
            self.patches.append(row)
        if any(update["id"] not in self.latest for update in updates):
            self.stray_patches.append(row)
        for update in updates:  # where a reply's last version is lost, only this still holds its calls
            if (patched := self.messages.by_id.get(update["id"])) and patched.kind == REPLY:
                patched.tools = patched.tools or tool_ids(update.get("content"), "functionCall")
        removed, moved = (
            [id for id in array(patch.get(key)) if isinstance(id, str)] for key in ("removeIds", "orderIds")
        )
        if (summary := self.last_summary) and summary.parent in removed:  # a compression, which starts history again
            summary.parent, summary.flags = None, summary.flags | FRESH
        self._apply(row, Rearrange(removed, moved))


def updates_in(patch: Record) -> list[Record]:
    return [each for each in (patch, *array(dig(patch, "updates"))) if isinstance(dig(each, "id"), str)]


def _listed(row: Entry, raw: bytes, holder: Record, path: JsonPath) -> Iterator[tuple[Entry, Record]]:
    """The messages inside a record, each with its own span."""
    messages = array(holder.get("messages"))
    place = splice.locate(raw, path) if messages else None
    line, counted = row.line, 0
    for span, message in zip(splice.members(raw, place.value_start) if place else (), messages, strict=False):
        line, counted = line + raw.count(b"\n", counted, span.start), span.start
        if isinstance(dig(message, "id"), str):
            size = span.end - span.start
            yield Entry(line, row.start + span.start, size, "", None, SYSTEM, flags=row.flags | NESTED), message


def _classify(row: Entry, message: Record) -> None:
    type_, content = message.get("type"), message.get("content")
    if type_ == "gemini":
        recorded = tuple([string(dig(call, "id")) for call in array(message.get("toolCalls"))])
        row.tools = tool_ids(content, "functionCall") or recorded
        row.kind = REPLY if content or row.tools or message.get("thoughts") else SYSTEM
        row.flags |= 0 if content else ONLY_CALLS
    elif type_ != "user" or not (opening := opening_text(content)) or opening.startswith(_CONTEXT):
        row.kind = SYSTEM
    elif answered := tool_ids(content, "functionResponse"):
        row.kind, row.tools = RESULT, answered
    else:
        row.kind = SUMMARY if opening.startswith(_SUMMARY) else PROMPT
        row.flags |= UNSENT if opening.startswith(("/", "?")) else 0
