"""The parts of TunaCode, put together."""

from __future__ import annotations

import re
from itertools import pairwise

from ...adapter.abilities import RecordsSpending, RepeatsMessages, WritesNewSessions
from ...adapter.agent import Agent
from ...adapter.authorship import SummarisesSample
from ...adapter.home import Remnant, Summary
from ...adapter.rescue import Draft, NewSession
from ...conversation.summaries import summary_of
from ...core.blocks import Block
from ...core.session import Origin
from ...storage.sample import Sample
from ...values import Record, array, dig, string, total
from ...words import spending
from .authors import TunaAuthors
from .content import blocks_of
from .detect import TunaDetector
from .document import texts_in
from .editor import TunaEditor
from .home import HOME
from .loader import TunaLoader
from .requests import TunaRequests
from .rescue import new_session
from .rules import CHECKS
from .session import TunaSession, read_session
from .writer import TunaWriter


class TunaCode(
    TunaDetector,
    TunaAuthors,
    SummarisesSample,
    Agent[TunaSession],
    TunaRequests,
    RecordsSpending[TunaSession],
    RepeatsMessages[TunaSession],
    WritesNewSessions[TunaSession],
    TunaWriter,
):
    home = HOME
    checks = CHECKS

    def read(self, origin: Origin) -> TunaSession:
        return read_session(self, origin)

    def blocks(self, record: Record) -> list[Block]:
        return blocks_of(record)

    def remnants(self, session: TunaSession) -> list[Remnant]:
        if not session.torn_line:
            return []
        rest = session.source.read(session.read_to, session.source.size)
        return [Remnant(role, text, "torn document") for role, text in texts_in(rest)]

    def summarise(self, sample: Sample) -> Summary:
        return summary_of(read_session(self, Origin(sample.path, sample.source), validates=False))

    def spent(self, session: TunaSession) -> str:
        usage = session.document.get("session_total_usage")
        cost = total(usage, "cost") or total(dig(usage, "cost"), "total")
        spent = spending(session.tokens or total(usage, "total_tokens"), cost)
        # The scratchpad notes every second iteration, and counts from the start in each turn.
        notes = [string(dig(step, "thoughts")) for step in array(dig(session.document, "react_scratchpad", "timeline"))]
        counts = [int(found[1]) for note in notes if (found := re.search(r"iteration (\d{1,9})", note))]
        iterations = sum(count for count, following in pairwise([*counts, 0]) if following <= count)
        return f"{spent} over at least {iterations} iterations" if spent and iterations else spent

    def loader(self, session: TunaSession) -> TunaLoader:
        return TunaLoader(session)

    def editor(self, session: TunaSession) -> TunaEditor:
        return TunaEditor(session)

    def rescue(self, draft: Draft[TunaSession]) -> NewSession:
        return new_session(draft)


AGENT = TunaCode()
