"""Codex rollouts: checked, never edited."""

from __future__ import annotations

from collections.abc import Iterable

from ...core.chains import Index
from ...core.entry import ATTACHMENT, FRESH, PROMPT, REPLY, RESULT, SUMMARY, SYSTEM, Client, Entry, Record, Resumed
from ...core.session import Transcript, dig, spending, string, text_of, total
from ...storage.salvage import Damage, Row
from ...storage.source import Source

_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_INJECTED = ("<environment_context", "<user_instructions", "<turn_aborted", "<permissions", "<skill", "# AGENTS.md")


class Codex(Transcript):
    format = "codex"
    agent = "Codex"
    survives_bad_lines = True

    def __init__(self, path: str, source: Source, rows: Iterable[Row], damage: list[Damage]) -> None:
        super().__init__(path, source, damage)
        self.read_only = "repair never edits a Codex rollout, because Codex stores byte offsets into it"
        self.header: Record | None = None
        self.repeated_ordinals: list[int] = []  # lines
        self.unnumbered_last_line: int | None = None
        self.tokens = 0.0
        self._read(rows)
        self.session = string(dig(self.header, "id"))

    @staticmethod
    def claims(record: Record) -> bool:
        return record.get("type") in _TYPES and isinstance(record.get("payload"), dict) and "timestamp" in record

    def _read(self, rows: Iterable[Row]) -> None:
        ordinals: set[int] = set()
        prompts: list[Entry] = []
        tip: str | None = None
        for index, (line, start, raw, record, flags) in enumerate(rows):
            type_, ordinal, payload = record.get("type"), record.get("ordinal"), record.get("payload")
            payload = payload if isinstance(payload, dict) else {}
            if index == 0 and type_ == "session_meta":
                self.header = payload
            paginated = dig(self.header, "history_mode") == "paginated"
            self.unnumbered_last_line = line if paginated and type(ordinal) is not int else None
            if type(ordinal) is int:
                self.repeated_ordinals += [line] * (ordinal in ordinals)
                ordinals.add(ordinal)
            self.tokens = max(self.tokens, total(dig(payload, "info", "total_token_usage"), "total_tokens"))
            entry = Entry(line, start, len(raw), f"#{index}", tip, SYSTEM, string(record.get("timestamp")), flags)
            if type_ == "response_item":
                _classify(entry, payload)
                prompts += [entry] * (entry.kind is PROMPT)
            elif type_ == "compacted":
                entry.kind, entry.parent, entry.flags = SUMMARY, None, flags | FRESH
            elif (
                payload.get("type") == "thread_rolled_back" and prompts and (turns := int(total(payload, "num_turns")))
            ):
                entry.parent, entry.flags = prompts[-turns:][0].parent, flags | FRESH
                del prompts[-turns:]
            else:
                continue
            self.entries.append(entry)
            tip = entry.id

    def resume(self, index: Index, clients: list[Client], as_written: bool) -> list[Resumed]:
        if as_written and (self.header is None or self.unnumbered_last_line):
            return [Resumed(client, failure="refuses to resume") for client in clients]
        return super().resume(index, clients, as_written)

    def spent(self) -> str:
        return spending(self.tokens)

    def content(self, row: Entry) -> object:
        payload = self.record(row).get("payload")
        return next(filter(None, (dig(payload, key) for key in ("content", "output", "message"))), [payload])

    def describe(self) -> tuple[str, str]:
        return "", string(dig(self.header, "cwd"))


def _classify(entry: Entry, item: Record) -> None:
    type_, role, call = string(item.get("type")), item.get("role"), string(item.get("call_id"))
    if type_ != "message":
        entry.kind, entry.tools = RESULT if call and type_.endswith("_output") else REPLY, (call,) if call else ()
    elif role == "assistant":
        entry.kind = REPLY
    else:
        typed = role == "user" and not text_of(item.get("content")).lstrip().startswith(_INJECTED)
        entry.kind = PROMPT if typed else ATTACHMENT
