"""Read a rollout, after the rows that it inherits."""

from __future__ import annotations

import os
from codecs import BOM_UTF8
from itertools import chain, takewhile

from ...adapter.agent import Agent
from ...adapter.reading import Reading
from ...core.entry import HIDDEN, MESSAGES
from ...core.session import Origin
from ...storage import salvage
from ...storage.remains import foreign_lines
from ...storage.salvage import BadLine, Row
from ...storage.status import exists
from ...values import Record, dig, new_id, string
from . import state
from .bases import Ancestry
from .detect import ROW_TYPES
from .header import Header, legible_fields, problem_in
from .numbering import Numbered
from .places import home_of, name_of
from .replay import Replay
from .session import CodexSession, Detached, Surroundings

_NUMBERED_TYPES = (*ROW_TYPES, "world_state", "token_usage_record")  # Codex skips others, with or without an ordinal
_SHOWN_EVENTS = ("item_completed", "user_message", "agent_message")


class CodexReader(Reading):
    def __init__(self, agent: Agent[CodexSession], origin: Origin) -> None:
        super().__init__(agent, origin)
        self.is_detached = isinstance(origin, Detached)
        self.name = None if self.is_detached else name_of(origin.path)
        self.replay = Replay(self.entries, self.compactions, self.invalid, self.bad_lines)
        self.numbering: list[Numbered] = []
        self.illegible_items: list[str] = []
        self.misplaced_header: Record = {}
        self.thread_ids = {self.name.thread} if self.name else set()
        self.other_threads: list[Header] = []

    def session(self) -> CodexSession:
        rows = self.rows()
        first = next(rows, None)
        header = self._header(first)
        written = header.payload or legible_fields(self.origin.source.read(header.start, header.end))
        ancestry = Ancestry(self.origin.path, None if self.is_detached else written.get("history_base"))
        self._inherit(ancestry, header.line)
        self.replay.copies.is_paginated = written.get("history_mode") == "paginated"
        for row in chain([first], rows) if first else ():
            self._add(row)
        self.replay.copies.end_turn(self.origin.source.size)
        written = written or self.misplaced_header
        is_paginated = self._is_paginated(written)
        facts = self._facts(written, string(first and first[3].get("timestamp")), is_paginated)
        provider = string(self.replay.settings.get("model_provider") or written.get("model_provider"))
        surroundings = self._surroundings(provider)
        named = state.title_of(surroundings.home, facts["id"]) if surroundings.home else ""
        return CodexSession(
            **self.finish(),
            id=facts["id"] if self.name or "id" in written else "",
            title=named or string(written.get("thread_name")),
            project=string(self.replay.settings.get("cwd") or written.get("cwd")),
            writer=string(written.get("cli_version")),
            file_name=self.name,
            header=header,
            other_threads=self.other_threads,
            header_problem=problem_in(header.record, self.name),
            facts=facts,
            is_paginated=is_paginated,
            numbering=self.numbering if is_paginated and not self.is_detached else [],
            illegible_items=self.illegible_items,
            uneven_turns=self.replay.copies.uneven_turns,
            ancestry=ancestry,
            surroundings=surroundings,
            rollbacks=self.replay.rollbacks,
            replaced=self.replay.replaced,
            provider=surroundings.indexed.provider if surroundings.indexed else provider,
            failures=self.replay.failures,
            tokens=self.replay.tokens,
        )

    def _header(self, first: Row | None) -> Header:
        source = self.origin.source
        if first and first[3].get("type") == "session_meta":
            line, start, raw, record, _ = first
            return Header(line, start, start + len(raw), record)
        # What a crash left above the first row is the header's place, and no fault of its own.
        top, end = len(BOM_UTF8) * source.has_bom(), first[1] if first else source.size
        above = [bad for bad in self.bad_lines if bad.start < end]
        if not first or any(bad.kind not in (salvage.TORN, salvage.NUL) for bad in above):
            return Header(1, top, top, {})
        if foreign_lines(source.read(top, end)):
            return Header(1, top, top, {})
        self.bad_lines[:] = [bad for bad in self.bad_lines if bad.start >= end]
        return Header(1, top, end, {})

    def _inherit(self, ancestry: Ancestry, line: int) -> None:
        """Read the inherited rows. Findings on them name the header's line, because the header links to their file."""
        for base, shift in ancestry.placed():
            for _, start, raw, record, flags in base.rows():
                is_hidden = start + len(raw) > base.cut.offset or _is_not_unicode(start, base.bad_lines)
                self.replay.add(line, start + shift, raw, record, flags | (HIDDEN if is_hidden else 0))

    def _add(self, row: Row) -> None:
        line, start, raw, record, flags = row
        if self.bad_lines and _is_not_unicode(start, self.bad_lines):
            flags |= HIDDEN
        if isinstance(self.origin, Detached):
            line = max(1, line - self.origin.added_lines)
        self.replay.add(line, start, raw, record, flags)
        type_, ordinal, payload = record.get("type"), record.get("ordinal"), record.get("payload")
        ordinal = ordinal if type(ordinal) is int and 0 <= ordinal < 1 << 62 else None
        if isinstance(payload, dict) and (ordinal is not None or type_ in _NUMBERED_TYPES):
            shown = string(dig(payload, "item", "id")) if payload.get("type") == "item_completed" else None
            self.numbering.append(Numbered(line, start, start + len(raw), ordinal, shown, not flags))
            if flags and payload.get("type") in _SHOWN_EVENTS:
                self.illegible_items.append(shown or "")
            if type_ == "session_meta" and self.name and payload.get("id") == self.name.thread:
                self.misplaced_header = payload
        if type_ == "session_meta":
            self._note_header(Header(line, start, start + len(raw), record))

    def _note_header(self, header: Header) -> None:
        """Record another thread's header. A fork repeats its ancestors' headers, but only before its first message."""
        id = string(header.payload.get("id"))
        if id and self.thread_ids and id not in self.thread_ids:
            own_rows = takewhile(lambda row: row.line > 1, reversed(self.entries))  # inherited rows have line 1
            if any(row.kind in MESSAGES for row in own_rows):
                self.other_threads.append(header)
        self.thread_ids.add(id)

    def _is_paginated(self, written: Record) -> bool:
        if isinstance(mode := written.get("history_mode"), str):
            return mode == "paginated"
        numbered = sum(row.ordinal is not None for row in self.numbering)
        return 2 * numbered > len(self.numbering) and not self.replay.has_legacy_events

    def _facts(self, written: Record, time: str, is_paginated: bool) -> Record:
        time = time or next((row.time for row in self.entries if row.time), "1970-01-01T00:00:00.000Z")
        facts = {"id": new_id(time), "timestamp": time, "cwd": os.sep, "originator": "unknown", "cli_version": "0.0.0"}
        facts |= self.replay.settings
        facts |= {key: value for key, value in written.items() if key not in facts or isinstance(value, str)}
        if self.name:
            facts["id"] = self.name.thread
        return facts | ({"history_mode": "paginated"} if is_paginated else {})

    def _surroundings(self, provider: str) -> Surroundings:
        if not (self.name and (home := home_of(self.origin.path))):
            return Surroundings()
        cursor, indexed = state.cursor_of(home, self.name.rollout), state.indexed(home, self.name.thread)
        if state.is_superseded(home, self.name):  # it is never resumed itself
            return Surroundings(home, cursor, indexed, is_superseded=True)
        plain = indexed.path.removesuffix(".zst") if indexed else ""
        is_dead = bool(indexed) and not (exists(plain) or exists(plain + ".zst"))
        current = name_of(plain)
        is_behind = current is not None and self.name.follows(current)
        provider = indexed.provider if indexed else provider
        unknown = provider if state.lacks_provider(home, provider) else ""
        return Surroundings(home, cursor, indexed, False, is_dead, is_behind, unknown)


def _is_not_unicode(start: int, bad_lines: list[BadLine]) -> bool:
    """Whether the row just read has bad bytes or half a character. Its bad line is among the last few."""
    return any(bad.start == start and bad.kind in (salvage.INVALID_UTF8, salvage.SURROGATE) for bad in bad_lines[-3:])
