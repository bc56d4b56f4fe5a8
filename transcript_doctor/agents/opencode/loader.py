"""What OpenCode sends: the last summary, the earlier messages that it keeps, and all later ones."""

from __future__ import annotations

from collections.abc import Sequence

from ...adapter.loader import Client, Context, Loader, Resumed
from ...core.chains import Chain, Index
from ...core.entry import SENT, Entry
from ...values import dig
from .session import CRASHES, UNSTORED, OpenCodeSession, Summarising


class OpenCodeLoader(Loader[OpenCodeSession]):
    def resume(self, index: Index, clients: list[Client], as_written: bool) -> list[Resumed]:
        rows = self._not_undone(index.rows)
        loaded = self.loaded(rows, self.session.summaries)
        if as_written and (failure := self._failure(loaded)):
            return [Resumed(client, failure=failure) for client in clients]
        sent = [row for row in loaded if row.kind in SENT and not (as_written and row.flags & UNSTORED)]
        return [Resumed(client, sent, rows[-1] if rows else None) for client in clients]

    def context(self, chain: Chain, index: Index) -> Context:
        """A flawless client would pass over a summary with no text. A call and its result are never apart."""
        summaries = [each for each in self.session.summaries if not each.is_empty]
        return Context([row for row in self.loaded(chain.rows()[::-1], summaries) if row.kind in SENT], set(), False)

    def last_tip(self, rows: list[Entry]) -> tuple[Entry | None, bool]:
        kept = self._not_undone(rows)
        return (kept[-1] if kept else None), len(kept) < len(rows)

    def loaded(self, rows: list[Entry], summaries: Sequence[Summarising]) -> list[Entry]:
        """The messages that the client reads, in the order of its request. `rows` are a beginning of the session."""
        places = {row.id: at for at, row in enumerate(rows)}
        if not (last := next((each for each in reversed(summaries) if each.summary.id in places), None)):
            return rows
        start, end = places.get(last.request.id, 0), places[last.summary.id] + 1
        tail = places.get(last.tail, end)
        if tail < start:
            return [*rows[start:end], *rows[tail:start], *rows[end:]]
        # Version 1 reads back until it meets the tail, and so reads everything if that message is gone.
        return rows if last.tail and tail > start and self.session.generation == 1 else rows[start:]

    def _not_undone(self, rows: list[Entry]) -> list[Entry]:
        undone = self.session.first_undone
        return [row for row in rows if row.start < undone.start] if undone else rows

    def _failure(self, loaded: list[Entry]) -> str:
        session = self.session
        # Version 1 parses every row of the session, and version 2 only those from its last compaction on.
        parsed = session.entries if session.generation == 1 else loaded
        has_unreadable_row = session.damage and any(dig(session.damage.get(row), "unreadable") for row in parsed)
        if session.header.get("tree") == "left-behind":
            return "does not find the session"
        if dig(session.header, "damage", "pages") or has_unreadable_row:
            return "cannot load the session"
        if dig(session.header, "damage", "sequence") or any(row.flags & CRASHES for row in loaded if row.kind in SENT):
            return "fails on every prompt"
        return "answers no prompt" if session.in_future else ""
