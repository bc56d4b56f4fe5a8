"""What OpenClaw sends. From a file, much as pi does; from the database, the rows that its index lists."""

from __future__ import annotations

from typing import cast

from ...adapter.loader import Client, Resumed
from ...core.chains import Chain, Index
from ...core.entry import ASIDE, ERROR, PROMPT, REPLY, RESULT, Entry
from ...storage import salvage
from ..pi.loader import PiLoader
from .session import RESET, UNSENT, StoredSession

NOT_JSON = (salvage.TORN, salvage.MALFORMED, salvage.GLUED, salvage.SPLIT, salvage.NUL)


class ClawLoader(PiLoader):
    def clients(self, version: str | None) -> list[Client]:
        return [Client(self.session.agent.name)]

    def resume(self, index: Index, clients: list[Client], as_written: bool) -> list[Resumed]:
        return [_with_unsent_left_out(resumed) for resumed in super().resume(index, clients, as_written)]

    def cleared(self, chain: list[Entry]) -> set[Entry]:
        resets = [at for at, row in enumerate(chain) if row.flags & RESET]
        return set(chain[: resets[-1]]).difference(self.window(chain)) if resets else set()

    def kept(self, compaction: Entry, rows: list[Entry]) -> list[Entry]:
        if not compaction.flags & RESET:
            return super().kept(compaction, rows)
        calls = {tool for row in rows if row.kind == REPLY for tool in row.tools}
        turns = (PROMPT, REPLY, ERROR)
        return [row for row in rows if row.kind in turns or (row.kind == RESULT and row.tools[0] in calls)]


class StoredLoader(ClawLoader):
    survives_bad_lines = True  # True only of rows that are JSON. The others have a check of their own.

    def resume(self, index: Index, clients: list[Client], as_written: bool) -> list[Resumed]:
        session, (client,) = cast(StoredSession, self.session), clients
        tip = next((row for row in reversed(index.rows) if not row.flags & ASIDE), None)
        if as_written and any(bad.kind in NOT_JSON for bad in session.bad_lines):
            return [Resumed(client, tip=tip, failure="fails on a row that it cannot read")]
        if as_written and index.rows and not session.header:
            return [Resumed(client, tip=tip, failure="refuses every turn")]
        if as_written and session.origin.active_ids is not None:
            chain = Chain.of(index.by_id[id] for id in reversed(session.origin.active_ids) if id in index.by_id)
        elif not tip or session.linear or (chain := index.chain(tip)).root.parent in index.by_id:
            chain = Chain.of(reversed(index.rows))  # With no chain to follow, OpenClaw takes every row.
        return [_with_unsent_left_out(Resumed(client, self.context(chain, index).rows, tip))]


def _with_unsent_left_out(resumed: Resumed) -> Resumed:
    return resumed._replace(left_out=[row for row in resumed.rows if row.flags & UNSENT])
