"""What pi loads: the chain of the last row, cut at its latest compaction."""

from __future__ import annotations

from ...core.chains import Chain, Index
from ...core.entry import ASIDE, ERROR, SENT, Entry
from ...core.loader import Client, Context, Loader, Resumed, pair_up
from .session import LEAF, PiSession


class PiLoader(Loader[PiSession]):
    def resume(self, index: Index, clients: list[Client], as_written: bool) -> list[Resumed]:
        session = self.session
        tip = next((row for row in reversed(index.rows) if not row.flags & ASIDE), None)
        if as_written and session.unnamed and session.unnamed[-1] == session.entries[-1]:
            tip = session.unnamed[-1]
        if session.linear or not tip:
            chain, failure = Chain.of(reversed(index.rows) if tip else ()), ""
        else:
            chain = index.chain(tip)
            failure = "hangs" if chain.root.parent in index.by_id else ""
        if as_written and not session.header_is_legible:
            failure = "wipes or refuses the file"
        elif as_written and (session.null_line or any(each.row and chain.holds(each.row) for each in session.invalid)):
            failure = "fails to load the file"
        sent = [] if failure else self.context(chain, index).rows
        return [Resumed(client, sent, tip, failure) for client in clients]

    def context(self, chain: Chain, index: Index) -> Context:
        rows, first_kept = chain.rows()[::-1], self.session.first_kept
        if compactions := [at for at, row in enumerate(rows) if row.id in first_kept]:
            last = compactions[-1]
            start = next((at for at in range(last) if rows[at].id == first_kept[rows[last].id]), last)
            kept = [row for row in rows[start:last] if row.id not in first_kept]
            rows = [rows[last], *kept, *rows[last + 1 :]]
        return pair_up([row for row in rows if row.kind in SENT or row.kind == ERROR])

    def last_tip(self, rows: list[Entry]) -> tuple[Entry | None, bool]:
        return (rows[-1], bool(rows[-1].flags & LEAF)) if rows else (None, False)
