"""Qwen Code's records as entries."""

from __future__ import annotations

import os
import re

from ...adapter.agent import Agent
from ...adapter.genai_parts import tool_ids
from ...adapter.reading import Reading
from ...core.entry import ASIDE, FRESH, HIDDEN, LATE, NOTICE, PROMPT, REPLY, RESULT, SUMMARY, SYSTEM, Entry
from ...core.session import InvalidRecord, Origin
from ...lint.separators import hidden_by_separator
from ...storage import salvage
from ...values import Record, dig, string, total
from .rows import TYPES, is_typed_by_user
from .session import FALSE_ROOT, REWIND, SKIPPED, QwenSession

_NO_LINKS = ("session_artifact_", "managed_session_", "session_sources_snapshot")
_SLIP = 3  # by how many rows a racing write can displace a line
_DERAILING = re.compile(rb'["{]')
_CONTROL = re.compile(rb"[\0-\x08\n-\x1f]")


class QwenReader(Reading):
    def __init__(self, agent: Agent[QwenSession], origin: Origin) -> None:
        super().__init__(agent, origin)
        self.by_id: dict[str, Entry] = {}
        self.by_session: dict[str, list[Entry]] = {}
        self.tip: Entry | None = None
        self.false_roots: list[Entry] = []
        self.rewinds: list[Entry] = []
        self.continuations: dict[str, list[Entry]] = {}
        self.title = ""
        self._spoken: set[tuple[str, int]] = set()  # each id that several rows have, with each of their messages
        self._salvaged_up_to, self._is_derailed = 0, False
        self._steps_left = 0  # A budget for walks back from rewinds. It grows with the file, so the cost stays linear.

    def session(self) -> QwenSession:
        project = writer = last_owner = ""
        for line, start, raw, record, salvaged in self.rows():
            owner, id = string(record.get("sessionId")), string(record.get("uuid"))
            if not id and not (owner and "parentUuid" in record):
                continue
            flags = HIDDEN if salvaged and not self._client_finds(start, raw) else 0
            flags |= hidden_by_separator(line, start, raw, self.bad_lines)
            parent, time = string(record.get("parentUuid")) or None, string(record.get("timestamp"))
            entry = Entry(line, start, len(raw), id, parent, SYSTEM, time, flags)
            self._classify(entry, record)
            self._validate(entry, record)
            if id in self.by_id:
                self._merge(entry, record)
            elif not parent and not entry.flags & ASIDE and (owner == last_owner or not owner):
                self._find_parent(entry, record)
            elif entry.kind == SYSTEM and self.tip and parent != self.tip.id and not entry.flags & REWIND:
                entry.flags |= LATE if parent in self.by_id else 0
            self._add(entry, owner if record.get("type") in TYPES else "")
            project, writer = project or string(record.get("cwd")), string(record.get("version")) or writer
            last_owner = owner or last_owner
        name = os.path.basename(self.origin.path).partition(".")[0]
        id = name if name in self.by_session else next(iter(self.by_session), "")
        return QwenSession(
            **self.finish(),
            id=id,
            title=self.title,
            project=project,
            writer=writer,
            false_roots=self.false_roots,
            rewinds=self.rewinds,
            continuations=self.continuations,
            strangers=[row for owner, rows in self.by_session.items() if owner != id for row in rows],
        )

    def _add(self, entry: Entry, owner: str) -> None:
        self.entries.append(entry)
        self._steps_left += 20
        if owner:
            self.by_session.setdefault(owner, []).append(entry)
        if self.by_id.setdefault(entry.id or "(none)", entry) is entry and not entry.flags & ASIDE:
            self.tip = entry if entry.id else self.tip

    def _client_finds(self, start: int, raw: bytes) -> bool:
        """Whether the client finds this salvaged row.

        The client counts braces and quotes along a damaged line, so it finds each whole row up to the first fragment.
        """
        run_start = self.bad_lines[-1].start  # a run is listed just before its rows come
        gap = self.origin.source.read(max(run_start, self._salvaged_up_to), start)
        is_new_line = b"\n" in gap or self._salvaged_up_to <= run_start
        self._is_derailed = bool(_DERAILING.search(gap.rpartition(b"\n")[2])) or (self._is_derailed and not is_new_line)
        self._salvaged_up_to = start + len(raw)
        return not self._is_derailed and not _CONTROL.search(raw)

    def _classify(self, entry: Entry, record: Record) -> None:
        type_, subtype, parts = record.get("type"), record.get("subtype"), dig(record, "message", "parts")
        if type_ == "system":
            self._classify_system_row(entry, string(subtype), record.get("systemPayload"))
        elif type_ not in TYPES:
            entry.flags |= SKIPPED | ASIDE
        elif not isinstance(parts, list) or not parts or subtype == "realtime_message":
            entry.kind = SYSTEM
        elif type_ == "assistant":
            entry.kind, entry.tools = REPLY, tool_ids(parts, "functionCall")
        elif answered := tool_ids(parts, "functionResponse"):
            entry.kind, entry.tools = RESULT, answered
        else:
            entry.kind = PROMPT if type_ == "user" and is_typed_by_user(record) else NOTICE
        if record.get("isSidechain") is True and (not self.entries or self.entries[0].flags & ASIDE):
            entry.flags |= ASIDE  # a subagent's own file

    def _classify_system_row(self, entry: Entry, subtype: str, payload: object) -> None:
        if subtype == "chat_compression" and isinstance(dig(payload, "compressedHistory"), list):
            entry.kind = SUMMARY
        elif subtype == "rewind":
            entry.flags |= REWIND
            self.rewinds.append(entry)
        elif subtype == "custom_title":
            self.title = string(dig(payload, "customTitle"))
        elif subtype.startswith(_NO_LINKS):
            entry.flags |= SKIPPED | ASIDE

    def _validate(self, entry: Entry, record: Record) -> None:
        if not entry.id:
            entry.flags |= HIDDEN
            self.unnamed.append(entry)
        elif not entry.flags & SKIPPED and (keys := invalid_keys(record)):
            entry.flags |= HIDDEN
            problem = f"`{keys[0]}` is missing or of the wrong type, so the client skips this row"
            self.invalid.append(InvalidRecord(entry.line, problem, entry))

    def _merge(self, entry: Entry, record: Record) -> None:
        """The client joins the parts of rows that share an id. One that adds nothing new is a mere repeat."""
        first = self.by_id[entry.id]
        if not entry.parent and first.flags & FALSE_ROOT:
            entry.parent = first.parent
        if entry.parent != first.parent or entry.kind != first.kind or entry.kind in (SYSTEM, SUMMARY):
            return
        if (first.id, 0) not in self._spoken:
            opening = salvage.record_in(self.origin.source.read(first.start, first.end))
            self._spoken |= {(first.id, 0), (first.id, hash(repr(dig(opening, "message", "parts"))))}
        if (said := (first.id, hash(repr(dig(record, "message", "parts"))))) not in self._spoken:
            self._spoken.add(said)
            further = self.continuations.setdefault(first.id, [])
            further.append(entry)
            entry.id, entry.parent, entry.flags = f"{first.id}+{len(further)}", first.id, entry.flags | ASIDE

    def _find_parent(self, root: Entry, record: Record) -> None:
        """Find the true parent of a row that has none. Only a rewind to the first prompt rightly makes a new root."""
        parent = self.tip
        recent = self.entries[-_SLIP:]
        if child := next((row for row in recent if row.parent == root.id), None):  # the lines changed places
            parent = next((row for row in reversed(self.entries[-_SLIP - 1 :]) if row.start < child.start), None)
        if root.flags & REWIND and not (
            parent := self._last_kept(total(record.get("systemPayload"), "truncatedCount"))
        ):
            root.flags |= FRESH
        if parent:
            root.parent, root.flags = parent.id, root.flags | FALSE_ROOT
            self.false_roots.append(root)

    def _last_kept(self, discarded: float) -> Entry | None:
        """The row before the turn that a rewind went back to; None if that may have been the first turn.

        The rewind counts the items that it took off the screen. A prompt and a reply are at least one each.
        """
        row, target = self.tip, None
        while row and discarded and self._steps_left:
            self._steps_left -= 1
            if row.kind in (PROMPT, REPLY):
                discarded -= 1
            if row.kind == PROMPT:
                target = row
            row = self.by_id.get(row.parent or "")
        while row and row.kind not in (PROMPT, SUMMARY) and self._steps_left:
            self._steps_left -= 1
            row = self.by_id.get(row.parent or "")
        return self.by_id.get(target.parent or "") if target and row and self._steps_left else None


def invalid_keys(record: Record) -> list[str]:
    parent = record.get("parentUuid", 0)
    keys = [] if parent is None or isinstance(parent, str) else ["parentUuid"]
    return keys if string(record.get("sessionId")) else [*keys, "sessionId"]
