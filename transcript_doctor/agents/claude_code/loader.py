"""Which releases apply to a session, and which of its rows each can read. `resume` has the walk itself."""

from __future__ import annotations

from collections.abc import Mapping

from ...core.chains import Chain, Index
from ...core.entry import ERROR, FRESH, HIDDEN, SENT, STAND_IN, UNREADABLE, Entry
from ...core.loader import Client, Context, Loader, Resumed
from ...storage import salvage, splice
from .clients import AGENT, CLIENTS, CONTENT, LARGE, Generation, generation_of, index_of
from .context import request
from .resume import Resumer
from .session import ClaudeSession

_TORN = STAND_IN | HIDDEN
_MAY_END = SENT | {ERROR, UNREADABLE}


class ClaudeLoader(Loader[ClaudeSession]):
    rewinds_only_to_prompts = True

    def clients(self, version: str | None) -> list[Client]:
        if version:
            return [Client(AGENT, version, version)]
        return CLIENTS[index_of(self.session.writer) :]

    def resume(self, index: Index, clients: list[Client], as_written: bool) -> list[Resumed]:
        if not as_written or not (self.session.bad_lines or self.session.invalid):
            resumer = Resumer(self.session, index)
            return [resumer.resume(client) for client in clients]
        return [self._resume_damaged(index.rows, client) for client in clients]

    def _resume_damaged(self, rows: list[Entry], client: Client) -> Resumed:
        session, generation = self.session, generation_of(client)
        null, is_large = session.null_line, session.source.size > LARGE
        unusable = any(invalid.row and not invalid.row.flags & HIDDEN for invalid in session.invalid)
        if not generation.heals_records and (unusable or (null and generation.uses_pointer and not is_large)):
            return Resumed(client, failure="fails to load the file")
        if generation.uses_pointer:
            rows = self._with_legible_records(generation, is_large)
        elif null:
            rows = [row for row in rows if row.start < null.start]
        return Resumer(session, Index(rows)).resume(client)

    def _with_legible_records(self, generation: Generation, is_large: bool) -> list[Entry]:
        """From 2.1.146 a record that begins a line is read whatever follows; in a large file, one after NULs too."""
        parsed = set()
        for bad in self.session.bad_lines:
            if bad.records and bad.records[0][0] == bad.start and (generation.heals_records or not is_large):
                parsed.add(bad.start)
            elif is_large and bad.kind == salvage.NUL and len(bad.records) == 1:
                parsed.add(bad.records[0][0])
        return [row for row in self.session.entries if not row.flags & HIDDEN or row.start in parsed]

    def context(self, chain: Chain, index: Index) -> Context:
        return request(chain, index, by_call=True)

    def last_tip(self, rows: list[Entry]) -> tuple[Entry | None, bool]:
        pointer = self.session.pointer
        if pointer and pointer.explicit and (rewound := next((row for row in rows if row.id == pointer.id), None)):
            return rewound, True
        whole = (row for row in reversed(rows) if row.flags & _TORN != _TORN)  # a torn row may have been bookkeeping
        return next((row for row in whole if row.kind in _MAY_END or row.flags & FRESH), None), False

    def kept_links(self, by_id: Mapping[str, Entry]) -> dict[str, str]:
        kept = self.session.kept and self.session.kept.surviving(by_id)
        return kept.links(list(kept.listed or ()), by_id) if kept else {}

    def sends_lone_surrogate(self, client: Client, row: Entry) -> bool:
        raw = self.session.raw(row)
        found = splice.locate(raw, CONTENT)
        content = raw[found.value_start : found.end] if found else b""
        return not generation_of(client).uses_pointer and salvage.without_lone_surrogates(content) != content
