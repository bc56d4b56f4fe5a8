"""Codex: `~/.codex/sessions/<year>/<month>/<day>/rollout-<time>-<thread id>[_<segment id>].jsonl`."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from ...core.agent import Agent, Match
from ...core.blocks import Block
from ...core.home import Summary
from ...core.rescue import Draft, NewSession
from ...core.session import Origin
from ...storage.sample import Sample
from ...values import Record
from ...words import spending
from .home import CodexHome
from .layout import ROW_TYPES, home_of, is_row, name_of

if TYPE_CHECKING:
    from .editor import CodexEditor
    from .loader import CodexLoader
    from .session import CodexSession


class Codex(Agent["CodexSession"]):
    format = "codex"
    name = "Codex"
    opening = re.compile(rb'\{"timestamp":"[^"]*",(?:"ordinal":\d+,)?"type":"session_meta"')
    home = CodexHome()

    def match(self, record: Record) -> Match:
        return Match.SURE if is_row(record) and record["type"] in ROW_TYPES else Match.NONE

    def is_row(self, record: Record) -> bool:
        return is_row(record)

    def recognise(self, sample: Sample, records: list[Record]) -> Match:
        if not records and sample.is_blank_log():
            return Match.SURE if os.path.basename(sample.path).startswith("rollout-") else Match.NONE
        return super().recognise(sample, records)

    def read(self, origin: Origin) -> CodexSession:
        from . import request_rules, row_rules, thread_rules, view_rules  # noqa: F401  (importing a rule declares it)
        from .reader import CodexReader

        return CodexReader(self, origin).session()

    def blocks(self, record: Record) -> list[Block]:
        from .items import blocks_of

        return blocks_of(record)

    def spent(self, session: CodexSession) -> str:
        # A thread whose base is missing has lost its messages for a known cause.
        return "" if session.ancestry.missing else spending(session.tokens)

    def summarise(self, sample: Sample) -> Summary:
        """Without its bases, which may be large; so a fork is known by the first prompt of its own."""
        from . import state
        from .session import Detached

        summary = self.summary_of(self.read(Detached(sample.path, sample.ends())))._replace(size=sample.source.size)
        if not (name := name_of(sample.path)):
            return summary
        title = state.title_of(home, name.thread) if (home := home_of(sample.path)) else ""
        return summary._replace(id=name.thread, title=title or summary.title)

    def loader(self, session: CodexSession) -> CodexLoader:
        from .loader import CodexLoader

        return CodexLoader(session)

    def editor(self, session: CodexSession) -> CodexEditor:
        from .editor import CodexEditor

        return CodexEditor(session)

    def detached(self, session: CodexSession) -> CodexSession:
        from .rescue import detach

        return self.read(detach(session))

    def rescue(self, draft: Draft[CodexSession]) -> NewSession:
        from .rescue import new_thread

        return new_thread(draft)
