"""What pi loads: the chain of the last row, cut at its latest compaction, with the edits to its context applied."""

from __future__ import annotations

from ...adapter.loader import Client, Context, Loader, Resumed, pair_up
from ...core.chains import Chain, Index
from ...core.entry import ASIDE, ERROR, MESSAGES, SENT, Entry
from .session import EDIT, LEAF, PiSession

OLD = Client("pi", "0.73.1", "0.73.1")
NEW = Client("pi", "1.10.0", "1.10.0")


class PiLoader(Loader[PiSession]):
    def clients(self, version: str | None) -> list[Client]:
        """Name a release only if the two tested ones treat the file differently. The finding then describes both."""
        session = self.session
        is_written_by_new = session.system_prompts or session.edits
        if session.source.has_bom():
            return [NEW if is_written_by_new else OLD]
        return [NEW] if session.edits or session.null_line else super().clients(version)

    def resume(self, index: Index, clients: list[Client], as_written: bool) -> list[Resumed]:
        session, (client,) = self.session, clients
        tip = next((row for row in reversed(index.rows) if not row.flags & ASIDE), None)
        if as_written and session.unnamed and session.unnamed[-1] == session.entries[-1]:
            tip = session.unnamed[-1]
        if session.linear or not tip:
            chain, failure = Chain.of(reversed(index.rows) if tip else ()), ""
        else:
            chain = index.chain(tip)
            failure = "hangs" if chain.root.parent in index.by_id else ""
        failure = (as_written and self.refusal(client, chain)) or failure
        return [Resumed(client, [] if failure else self.context(chain, index).rows, tip, failure)]

    def refusal(self, client: Client, chain: Chain) -> str:
        """What the client does instead of loading the file as it is written."""
        session = self.session
        if not session.header_is_legible:
            return "wipes or refuses the file"
        if client == NEW and session.source.has_bom():
            return "refuses the file"
        if (client != NEW and session.null_line) or any(each.row and chain.holds(each.row) for each in session.invalid):
            return "fails to load the file"
        return ""

    def context(self, chain: Chain, index: Index) -> Context:
        rows = self.window(chain.rows()[::-1])
        context = pair_up([row for row in rows if (row.kind in SENT or row.kind == ERROR) and not row.flags & EDIT])
        if not self.session.edits:
            return context
        edits = {self.session.edits.get(row.id): row for row in rows if row.flags & EDIT}
        edited = [(row, edits.get(row.id)) for row in context.rows]
        return context._replace(rows=[edit or row for row, edit in edited if not edit or edit.kind in SENT])

    def window(self, rows: list[Entry]) -> list[Entry]:
        """The latest compaction, the rows that it keeps, and those after it."""
        first_kept = self.session.first_kept
        if not (compactions := [at for at, row in enumerate(rows) if row.id in first_kept]):
            return rows
        last = compactions[-1]
        start = next((at for at in range(last) if rows[at].id == first_kept[rows[last].id]), last)
        return [rows[last], *self.kept(rows[last], rows[start:last]), *rows[last + 1 :]]

    def kept(self, compaction: Entry, rows: list[Entry]) -> list[Entry]:
        """Which of the rows from the first kept one on are sent."""
        return [row for row in rows if row.id not in self.session.first_kept]

    def cleared(self, chain: list[Entry]) -> set[Entry]:
        if not (edits := self.session.edits):
            return set()
        targets = {edits.get(row.id) for row in chain}
        return {row for row in chain if row.id in targets and row.kind in MESSAGES}

    def last_tip(self, rows: list[Entry]) -> tuple[Entry | None, bool]:
        return (rows[-1], bool(rows[-1].flags & LEAF)) if rows else (None, False)
