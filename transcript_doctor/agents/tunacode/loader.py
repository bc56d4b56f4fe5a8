"""What TunaCode loads: all of the document, or nothing."""

from __future__ import annotations

from ...adapter.loader import Client, Context, Loader, Resumed
from ...core.chains import Chain, Index
from ...core.entry import SUMMARY
from .session import TunaSession


class TunaLoader(Loader[TunaSession]):
    def resume(self, index: Index, clients: list[Client], as_written: bool) -> list[Resumed]:
        session = self.session
        if as_written and session.is_refused:
            return [Resumed(client, failure="fails to load the file") for client in clients]
        rows = self.context(Chain.of(reversed(index.rows)), index).rows
        tip = next((row for row in reversed(index.rows) if row.kind != SUMMARY), None)
        return [Resumed(client, rows, tip) for client in clients]

    def context(self, chain: Chain, index: Index) -> Context:
        """The summary of a compaction lies apart from the messages, and is sent before them."""
        context = super().context(chain, index)
        summaries = [row for row in self.session.entries if row.kind == SUMMARY]
        return context._replace(rows=[*summaries, *(row for row in context.rows if row.kind != SUMMARY)])
