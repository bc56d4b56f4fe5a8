"""TunaCode: `~/.local/share/tunacode/sessions/<project hash>_<session id>.json`."""

from __future__ import annotations

import os
import re
from codecs import BOM_UTF8
from itertools import pairwise
from typing import TYPE_CHECKING

from ...core.agent import Agent, Match
from ...core.blocks import Block
from ...core.home import Home, Remnant, Summary, folder_from
from ...core.rescue import Draft, NewSession
from ...core.session import Origin
from ...storage.sample import Sample
from ...values import Record, array, dig, string, total
from ...words import spending

if TYPE_CHECKING:
    from .editor import TunaEditor
    from .loader import TunaLoader
    from .session import TunaSession

_NAME = re.compile(r"[0-9a-f]{16}_[0-9a-f-]{36}\.json")
_OPENING = re.compile(rb'\s*\{\s*"version"\s*:\s*1\s*,\s*"session_id"\s*:\s*"[^"]*"\s*,\s*"project_id"')
_PEEK = 1 << 16


class TunaHome(Home):
    def folders(self) -> list[str]:
        return [os.path.join(folder_from("XDG_DATA_HOME", "~/.local/share"), "tunacode", "sessions")]


class TunaCode(Agent["TunaSession"]):
    format = "tunacode"
    name = "TunaCode"
    home = TunaHome()

    def match(self, record: Record) -> Match:
        return Match.SURE if {"session_id", "session_total_usage", "messages"} <= record.keys() else Match.NONE

    def recognise(self, sample: Sample, records: list[Record]) -> Match:
        if len(records) > 2:  # a log, and not a document that shows as its own first and last record
            return Match.NONE
        source = sample.source
        ends = source.read(0, _PEEK) + source.read(max(_PEEK, source.size - _PEEK), source.size)
        begins_as_one = _OPENING.match(ends.removeprefix(BOM_UTF8)) or _NAME.fullmatch(os.path.basename(sample.path))
        if not begins_as_one and b'"session_total_usage"' not in ends:  # so that ordinary JSON is not parsed
            return Match.NONE
        from .document import parse_document

        _, document, torn_line = parse_document(source)
        return (
            Match.SURE
            if begins_as_one and (torn_line or {"project_id", "messages"} <= document.keys())
            else self.match(document)
        )

    def read(self, origin: Origin) -> TunaSession:
        from . import rules  # noqa: F401  (importing a rule declares it)
        from .session import read_session

        return read_session(self, origin)

    def blocks(self, record: Record) -> list[Block]:
        from .content import blocks_of

        return blocks_of(record)

    def remnants(self, session: TunaSession) -> list[Remnant]:
        from .document import texts_in

        if not session.torn_line:
            return []
        rest = session.source.read(session.read_to, session.source.size)
        return [Remnant(role, text, "torn document") for role, text in texts_in(rest)]

    def summarise(self, sample: Sample) -> Summary:
        from .session import read_session

        return self.summary_of(read_session(self, Origin(sample.path, sample.source), validates=False))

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
        from .loader import TunaLoader

        return TunaLoader(session)

    def editor(self, session: TunaSession) -> TunaEditor:
        from .editor import TunaEditor

        return TunaEditor(session)

    def rescue(self, draft: Draft[TunaSession]) -> NewSession:
        from .rescue import new_session

        return new_session(draft)
