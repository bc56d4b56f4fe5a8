"""Turn a rollout's records, inherited ones first, into a chain of entries, which compactions and rollbacks cut."""

from __future__ import annotations

from ...adapter.requests import FailedRequest
from ...core.blocks import as_json
from ...core.entry import BOUNDARY, FRESH, HIDDEN, PROMPT, REPLY, SUMMARY, SYSTEM, Entry
from ...core.session import Compaction, InvalidRecord
from ...storage import splice
from ...storage.salvage import BadLine
from ...values import Record, dig, string, total
from .copies import Copies
from .items import kind_of, tools_of
from .session import KEPT
from .shapes import problem_in_compaction, wrong_fields

NO_TIMESTAMP = "`timestamp` is missing"


class Replay:
    def __init__(
        self,
        entries: list[Entry],
        compactions: list[Compaction],
        invalid: list[InvalidRecord],
        bad_lines: list[BadLine],
    ) -> None:
        self.entries, self.compactions, self.invalid = entries, compactions, invalid
        self.rollbacks: dict[Entry, int] = {}
        self.replaced: dict[Entry, Entry] = {}
        self.failures: list[FailedRequest] = []  # the failed requests since the model last answered
        self.settings: Record = {}  # the latest settings, under the keys that the header uses
        self.tokens = 0.0
        self.has_legacy_events = False
        self.copies = Copies(bad_lines)
        self._count = 0
        self._tip: str | None = None
        self._prompts: list[Entry] = []

    def add(self, line: int, start: int, raw: bytes, record: Record, flags: int) -> None:
        type_, payload = record.get("type"), record.get("payload")
        if type_ == "session_meta":
            return
        self._count += 1
        if not isinstance(payload, dict):
            return
        if type_ == "event_msg" and payload.get("type") != "thread_rolled_back":
            self._note_event(line, start, payload)
            if start >= 0:
                self.copies.note_event(line, start, start + len(raw), payload)
        elif type_ == "turn_context":
            self._note_settings(cwd=payload.get("cwd"))
        elif type_ in ("response_item", "compacted", "event_msg"):
            time = record.get("timestamp")
            row = Entry(line, start, len(raw), f"#{self._count}", self._tip, SYSTEM, string(time), flags)
            if type_ == "response_item":
                self._add_item(row, payload)
            elif type_ == "compacted":
                self._add_compaction(row, raw, payload, isinstance(time, str))
            else:
                self._add_rollback(row, int(total(payload, "num_turns")))
            if not isinstance(time, str) and self._tip == row.id:
                self._skip(row, NO_TIMESTAMP)

    def _link(self, row: Entry) -> None:
        self.entries.append(row)
        self._tip = row.id

    def _skip(self, row: Entry, problem: str) -> None:
        """Record an invalid row that belongs to the history, and that Codex does not read."""
        row.flags |= HIDDEN
        if row.start >= 0:
            self.invalid.append(InvalidRecord(row.line, problem, row))

    def _ignore(self, row: Entry, problem: str) -> None:
        """Record an invalid row that the history does not need."""
        if row.start >= 0:
            self.invalid.append(InvalidRecord(row.line, problem))

    def _add_item(self, row: Entry, item: Record) -> None:
        if not (kind := kind_of(item)):
            return
        row.kind, row.tools = kind, tools_of(item)
        if row.start >= 0 and (kind == PROMPT or item.get("role") == "assistant"):
            self.copies.note_item("user" if kind == PROMPT else "assistant")
        if fields := list(wrong_fields(item)):
            if any(wrong.mended is None for wrong in fields):
                self._ignore(row, fields[0].problem)
                return
            self._skip(row, fields[0].problem)
        if kind == PROMPT:
            self._prompts.append(row)
        elif kind == REPLY:
            self.failures.clear()
        self._link(row)

    def _add_compaction(self, row: Entry, raw: bytes, payload: Record, has_time: bool) -> None:
        if problem := problem_in_compaction(payload) if has_time else NO_TIMESTAMP:
            self._ignore(row, problem)
            return
        self.copies.note_interruption()
        items = payload.get("replacement_history")
        row.kind, row.parent, row.flags = SUMMARY if items is None else BOUNDARY, None, row.flags | FRESH
        self.failures.clear()
        if self.entries:
            self.replaced[row] = self.entries[-1]
        self._link(row)
        if items is None or not (array := splice.locate(raw, ("payload", "replacement_history"))):
            return
        self.compactions.append(Compaction(row, keeps_rows=False))
        for item, (number, start, _, end) in zip(items, splice.members(raw, array.value_start), strict=False):
            if kind := kind_of(item):
                kept = Entry(row.line, row.start + start, end - start, f"{row.id}.{number}", self._tip, kind, row.time)
                kept.flags, kept.tools = KEPT | row.flags & HIDDEN, tools_of(item)
                self._link(kept)

    def _add_rollback(self, row: Entry, turns: int) -> None:
        """A rollback returns to just before a prompt, even if a compaction came after that prompt."""
        if not turns:
            return
        if taken_back := self._prompts[-turns:]:
            row.parent, row.flags = taken_back[0].parent, row.flags | FRESH
            del self._prompts[-turns:]
        del self.failures[:-1]  # The turns that failed are gone, but the last complaint may name an older item.
        self.rollbacks[row] = turns
        self._link(row)

    def _note_event(self, line: int, start: int, event: Record) -> None:
        type_ = event.get("type")
        if type_ == "token_count":
            self.tokens = max(self.tokens, total(dig(event, "info", "total_token_usage"), "total_tokens"))
        elif type_ == "user_message":
            self.has_legacy_events = True
        elif type_ == "thread_settings_applied":
            settings = event.get("thread_settings")
            self._note_settings(cwd=dig(settings, "cwd"), model_provider=dig(settings, "model_provider_id"))
        elif type_ == "task_complete" and (message := string(dig(event, "error", "message"))):
            code = as_json(dig(event, "error", "codex_error_info") or "")
            self.failures.append(FailedRequest(line, start, message, code=code))

    def _note_settings(self, **settings: object) -> None:
        self.settings.update({key: value for key, value in settings.items() if string(value)})
