"""Claude Code: `~/.claude/projects/<project>/<session id>.jsonl`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import takewhile

from ...core.chains import Chain, Index
from ...core.entry import (
    ASIDE,
    COMMAND,
    ERROR,
    FRESH,
    HIDDEN,
    NOTICE,
    PROMPT,
    SENT,
    STAND_IN,
    UNREADABLE,
    UUID_PATTERN,
    Client,
    Edit,
    Entry,
    Flaw,
    Record,
    Resumed,
    moment,
    timestamp,
)
from ...core.session import Context, Transcript, dig, spending, string, total
from ...storage import salvage, splice
from ...storage.salvage import Damage, Row
from ...storage.source import Source
from . import reader
from .clients import AGENT, CLIENTS, GENERATIONS, UNKNOWN, Generation, generation_of, index_of, release
from .context import Sender
from .kept import Kept
from .resume import LARGE, Loader, Pointer, Session

_METADATA = {
    "summary": "leafUuid",
    "file-history-snapshot": "messageId",
    **dict.fromkeys(
        ("last-prompt", "custom-title", "ai-title", "queue-operation", "permission-mode", "mode", "agent-name"),
        "sessionId",
    ),
    "cost-state": "modelUsage",
}
_SHRINKS_IMAGES = release("2.1.126")
_NEWEST_MODELLED = release(GENERATIONS[-1].first)
_TORN = STAND_IN | HIDDEN
_MAY_END = SENT | {ERROR, UNREADABLE}
_LAST_MOMENT = 253_370_764_800  # the year 9999


class ClaudeCode(Transcript):
    format = "claude-code"
    agent = AGENT
    id_key = "uuid"
    parent_key = "parentUuid"
    rewinds_only_to_prompts = True

    def __init__(self, path: str, source: Source, rows: Iterable[Row], damage: list[Damage]) -> None:
        super().__init__(path, source, damage)
        self.writer = ""  # the version that wrote the last row
        self.pointers: list[tuple[str, bool, int]] = []  # id, whether explicit, and how many entries precede it
        self.kept: Kept | None = None
        self.titles: dict[str, str] = {}
        self.tokens = self.cost = 0.0
        self.has_reformatted = False
        self._sender = Sender()
        reader.read(self, rows)
        self.pointer = self._last_pointer()
        if release(self.writer) > _NEWEST_MODELLED:  # a later release knows the types that it writes
            for row in [row for row in self.entries if row.flags & UNKNOWN]:
                row.flags &= ~UNKNOWN

    def _last_pointer(self) -> Pointer | None:
        """A pointer stays explicit until it moves or another row is written."""
        if not self.pointers:
            return None
        id = self.pointers[-1][0]
        unmoved = takewhile(lambda pointer: pointer[0] == id, reversed(self.pointers))
        set_at = next((rows for _, explicit, rows in unmoved if explicit), None)
        return Pointer(id, set_at is not None and all(row.flags & ASIDE for row in self.entries[set_at:]))

    @staticmethod
    def claims(record: Record) -> bool:
        type_ = string(record.get("type"))
        if type_ in reader.CHAINED:
            return "uuid" in record and "parentUuid" in record
        if isinstance(record.get("messages"), list) and "session_total_usage" not in record:
            is_session = not record["messages"] or "session_id" in record
            return is_session and any(reader.session_record_spending(record))
        return type_ in _METADATA and _METADATA[type_] in record

    def clients(self, version: str | None) -> list[Client]:
        if version:
            return [Client(AGENT, version, version)]
        return CLIENTS[index_of(self.writer) :]

    def resume(self, index: Index, clients: list[Client], as_written: bool) -> list[Resumed]:
        session = Session(
            self.source.size, self.pointer, self.compactions, self.kept, not self.writer, self.has_reformatted
        )
        if not as_written or not (self.damage or self.violations):
            loader = Loader(session, index, self._sender)
            return [loader.resume(client) for client in clients]
        return [self._resume_damaged(session, index.rows, client) for client in clients]

    def _resume_damaged(self, session: Session, rows: list[Entry], client: Client) -> Resumed:
        generation, is_large = generation_of(client), self.source.size > LARGE
        null = self.null_line
        unusable = any(violation.row and not violation.row.flags & HIDDEN for violation in self.violations)
        if not generation.heals_records and (unusable or (null and generation.uses_pointer and not is_large)):
            return Resumed(client, failure="fails to load the file")
        if generation.uses_pointer:
            rows = self._with_legible_records(generation, is_large)
        elif null:
            rows = [row for row in rows if row.start < null.start]
        return Loader(session, Index(rows), self._sender).resume(client)

    def _with_legible_records(self, generation: Generation, is_large: bool) -> list[Entry]:
        """From 2.1.146 a record that begins a line is read whatever follows; in a large file, one after NULs too."""
        parsed = set()
        for damage in self.damage:
            if damage.records and damage.records[0][0] == damage.start and (generation.heals_records or not is_large):
                parsed.add(damage.start)
            elif is_large and damage.kind == salvage.NUL and len(damage.records) == 1:
                parsed.add(damage.records[0][0])
        return [row for row in self.entries if not row.flags & HIDDEN or row.start in parsed]

    def context(self, chain: Chain, index: Index) -> Context:
        return self._sender.send(chain, index, by_call=True)

    def last_tip(self, rows: list[Entry]) -> tuple[Entry | None, bool]:
        pointed = self.pointer.id if self.pointer and self.pointer.explicit else None
        if rewound := pointed and next((row for row in rows if row.id == pointed), None):
            return rewound, True
        whole = (row for row in reversed(rows) if row.flags & _TORN != _TORN)  # a torn row may have been bookkeeping
        return next((row for row in whole if row.kind in _MAY_END or row.flags & FRESH), None), False

    def kept_links(self, by_id: Mapping[str, Entry]) -> dict[str, str]:
        kept = self.kept and self.kept.surviving(by_id)
        return kept.links(list(kept.listed or ()), by_id) if kept else {}

    def refuses(self, client: Client, flaw: Flaw) -> bool:
        generation = generation_of(client)
        if flaw.name == "lone-surrogate":
            raw = self.raw(flaw.row)
            found = splice.locate(raw, ("message", "content"))
            content = raw[found.value_start : found.end] if found else b""
            return not generation.uses_pointer and salvage.without_lone_surrogates(content) != content
        if flaw.name == "oversized-image":
            return max(release(client.first), release(self.writer) if client in CLIENTS else ()) < _SHRINKS_IMAGES
        if flaw.name == "unsigned-thinking":  # other providers' models sign nothing, and need no signature
            return "claude" in (string(dig(self.record(flaw.row), "message", "model")) or "claude")
        if flaw.name == "empty-text":
            if flaw.row.kind is NOTICE and self.record(flaw.row).get("type") == "assistant":
                beside_more = flaw.row.reply in self._spoken_replies
                return beside_more and generation.uses_pointer and not generation.heals_records
            return not generation.heals_records
        return True

    @cached_property
    def _spoken_replies(self) -> set[str | None]:
        return {row.reply for row in self.entries if row.reply and row.kind is not NOTICE}

    def spent(self) -> str:
        records = {row.reply or row.id: self.record(row) for row in self.entries if row.kind is NOTICE}
        usages = [dig(record, "message", "usage") for record in records.values()]
        replied = sum(total(usage, *reader.INPUT_TOKENS, "output_tokens") for usage in usages)
        return spending(max(self.tokens, replied), self.cost)

    def text(self, row: Entry) -> str:
        return super().text(row) or (string(self.record(row).get("content")) if row.kind is COMMAND else "")

    def input_tokens(self, row: Entry) -> float:
        return total(dig(self.record(row), "message", "usage"), *reader.INPUT_TOKENS)

    def describe(self) -> tuple[str, str]:
        title = next(filter(None, map(self.titles.get, ("custom-title", "ai-title", "summary"))), "")
        return title, self._last_field("cwd")

    def _last_field(self, key: str) -> str:
        return next(filter(None, (string(self.record(row).get(key)) for row in self.entries[:-20:-1])), "")

    def retip(self, tip: Entry) -> list[Edit]:
        """The oldest clients go by time, large files by the last line, and the newest clients by the pointer."""
        raw, notes = self.raw(tip), ["point resume at it"]
        others = [row for row in self.entries if row.id != tip.id and not row.flags & ASIDE]
        newest = max((seconds for row in others if (seconds := moment(row.time)) is not None), default=0.0)
        if (moment(tip.time) or 0) <= newest:
            raw = splice.set_value(raw, ("timestamp",), timestamp(min(max(newest, 0), _LAST_MOMENT) + 0.001))
            notes.insert(0, "date it newest")
        prompt = next((row for row in reversed(others) if row.kind is PROMPT and row.start < tip.start), tip)
        pointer = {
            "type": "last-prompt",
            "lastPrompt": self.text(tip if tip.kind is PROMPT else prompt)[:200],
            "leafUuid": tip.id,
            "sessionId": self._last_field("sessionId"),
        }
        note = f"move to the end of the file, {' and '.join(notes)}"
        return [tip.removal(), self.append(tip.line, note, raw, splice.encode(pointer))]

    def resume_command(self, path: str) -> list[str]:
        name = os.path.splitext(os.path.basename(path))[0]
        return ["claude", "--resume", name if UUID_PATTERN.fullmatch(name) else os.path.abspath(path)]
