"""The parts of Codex, put together."""

from __future__ import annotations

from dataclasses import replace

from ...adapter.abilities import NamesSessionInHeaders, RecordsSpending, RepeatsMessages, WritesNewSessions
from ...adapter.agent import Agent
from ...adapter.authorship import SummarisesSample
from ...adapter.home import Remnant, Summary
from ...adapter.rescue import Draft, NewSession
from ...conversation.summaries import summary_of
from ...core.blocks import Block
from ...core.entry import Entry
from ...core.session import Origin
from ...storage.sample import Sample
from ...values import Record, string
from ...words import spending
from . import state
from .authors import CodexAuthors
from .copy_rules import copies_without_items
from .detect import CodexDetector
from .editor import CodexEditor
from .home import HOME
from .items import blocks_of
from .loader import CodexLoader
from .picker import NO_PREVIEW, has_only_empty_requests
from .places import home_of, name_of
from .reader import CodexReader
from .requests import CodexRequests
from .rescue import detach, new_session
from .rules import CHECKS
from .session import CodexSession, Detached
from .subagents import CodexSubagents
from .writer import CodexWriter


class Codex(
    CodexDetector,
    CodexAuthors,
    CodexSubagents,
    SummarisesSample,
    Agent[CodexSession],
    CodexRequests,
    NamesSessionInHeaders[CodexSession],
    RecordsSpending[CodexSession],
    RepeatsMessages[CodexSession],
    WritesNewSessions[CodexSession],
    CodexWriter,
):
    home = HOME
    checks = CHECKS

    def read(self, origin: Origin) -> CodexSession:
        session = CodexReader(self, origin).session()
        stored = session.surroundings
        # Every edit of a paginated rollout must keep Codex's stored offsets true, so it needs to know them.
        is_unknown = session.is_paginated and stored.home and not (stored.cursor and stored.indexed)
        if is_unknown and not origin.read_only and (problem := state.database_problem(stored.home)):
            why = f"a repair depends on Codex's database, which cannot be read ({problem}); quit Codex and try again"
            return replace(session, origin=replace(origin, read_only=why))
        return session

    def blocks(self, record: Record) -> list[Block]:
        return blocks_of(record)

    def owner(self, session: CodexSession, row: Entry) -> str:
        threads = (
            string(header.payload["id"]) for header in reversed(session.other_threads) if header.start < row.start
        )
        return next(threads, string(session.facts["id"]))

    def remnants(self, session: CodexSession) -> list[Remnant]:
        return [remnant for turn in session.uneven_turns for remnant in copies_without_items(session, turn)]

    def spent(self, session: CodexSession) -> str:
        # A thread whose base is missing has lost its messages for a known cause.
        return "" if session.ancestry.missing else spending(session.tokens)

    def summarise(self, sample: Sample) -> Summary:
        """Inherited rollouts may be large and are not read, so a fork is titled by its own first prompt."""
        ends = self.read(Detached(sample.path, sample.ends()))
        summary = summary_of(ends)._replace(size=sample.source.size)
        # A request may lie in the middle of the file, so the whole file is read if its ends have none.
        if has_only_empty_requests(ends) and has_only_empty_requests(self.read(Detached(sample.path, sample.source))):
            summary = summary._replace(notes=[NO_PREVIEW])
        if not (name := name_of(sample.path)):
            return summary
        title = state.title_of(home, name.thread) if (home := home_of(sample.path)) else ""
        return summary._replace(id=name.thread, title=title or summary.title)

    def loader(self, session: CodexSession) -> CodexLoader:
        return CodexLoader(session)

    def editor(self, session: CodexSession) -> CodexEditor:
        return CodexEditor(session)

    def detached(self, session: CodexSession) -> CodexSession:
        return self.read(detach(session))

    def rescue(self, draft: Draft[CodexSession]) -> NewSession:
        return new_session(draft)


AGENT = Codex()
