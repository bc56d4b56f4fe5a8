"""What Qwen Code loads: the chain of the last row, from its latest compression on."""

from __future__ import annotations

import re
from itertools import dropwhile

from ...adapter.abilities import RecognisesTornMessages
from ...adapter.loader import Client, Context, Loader, Resumed, pair_up
from ...core.chains import Chain, Index
from ...core.entry import ASIDE, HIDDEN, REPLY, RESULT, SENT, SUMMARY, Entry
from .session import FALSE_ROOT, REWIND, SKIPPED, QwenSession


class QwenLoader(Loader[QwenSession], RecognisesTornMessages):
    survives_bad_lines = True
    message_mark = re.compile(rb'"type"\s*:\s*"(?:user|assistant|tool_result)"|"parts"\s*:|"chat_compression"')

    def resume(self, index: Index, clients: list[Client], as_written: bool) -> list[Resumed]:
        if as_written and any(not row.flags & HIDDEN for row in self.session.strangers):
            return [Resumed(client, failure="fails to load the file") for client in clients]
        if not (tip := next((row for row in reversed(index.rows) if not row.flags & ASIDE), None)):
            return [Resumed(client) for client in clients]
        if index.has_repeats:  # the first row with an id gives the parent, and the last row gives the tip
            index = Index(list({row.id: row for row in reversed(index.rows)}.values())[::-1])
            tip = index.by_id[tip.id]
        chain, skipped = index.chain(tip), []
        rows = chain.rows()
        stops = SKIPPED | FALSE_ROOT if as_written else SKIPPED
        if (at := next((at for at, row in enumerate(rows) if row.flags & stops), None)) is not None:
            skipped = [rows[at - 1]] if rows[at].flags & SKIPPED else []
            chain = Chain.of(rows[: at if skipped else at + 1])
        sent = self.context(chain, index).rows
        return [
            Resumed(client, sent, tip, skipped=skipped, left_out=_results_without_a_call(sent)) for client in clients
        ]

    def context(self, chain: Chain, index: Index) -> Context:
        rows = [row for row in reversed(chain.trunk.rows) if row.kind in SENT]
        rows = rows[max((at for at, row in enumerate(rows) if row.kind == SUMMARY), default=0) :]
        if further := self.session.continuations:
            rows = [part for row in rows for part in (row, *further.get(row.id, ())) if part.id in index.by_id]
        return pair_up(rows)

    def last_tip(self, rows: list[Entry]) -> tuple[Entry | None, bool]:
        """The last message or rewind, or the last bookkeeping row below it.

        Bookkeeping that a stale process attached to an earlier row is ignored.
        """
        turns = (at for at in reversed(range(len(rows))) if rows[at].kind in SENT or rows[at].flags & REWIND)
        if (last := next(turns, None)) is None:
            return super().last_tip(rows)
        tip = rows[last]
        earlier = {row.id for row in rows[:last]} if last < len(rows) - 1 else set()
        for row in rows[last + 1 :]:
            if row.parent not in earlier:
                tip = row
            else:
                earlier.add(row.id)
        return tip, False


def _results_without_a_call(sent: list[Entry]) -> list[Entry]:
    """The results that the client drops because they have no call.

    Results right after a summary are kept, because a summary can hold calls that its entry does not list.
    """
    called = {tool for row in sent if row.kind == REPLY for tool in row.tools}
    judged = dropwhile(lambda row: row.kind in (SUMMARY, RESULT), sent) if sent and sent[0].kind == SUMMARY else sent
    return [row for row in judged if row.kind == RESULT and called.isdisjoint(row.tools)]
