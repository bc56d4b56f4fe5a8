"""The parts of OpenClaw, put together."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import ClassVar, cast

from ...adapter.abilities import RepeatsMessages
from ...adapter.authorship import CompletesSummary
from ...adapter.databases import StoresInDatabase
from ...adapter.home import Note, Remnant, Summary
from ...adapter.requests import Defect
from ...adapter.rescue import Draft, NewSession
from ...core.session import Origin
from ...values import total
from ...words import spending
from ..pi.agent import Pi, blank_reply_tokens
from ..pi.editor import PiEditor
from ..pi.session import PiSession
from .authors import OpenClawAuthors
from .database import NEWEST_SCHEMA, sessions
from .detect import OpenClawDetector
from .editor import OpenClawEditor
from .home import HOME
from .import_rules import texts_of_originals
from .loader import ClawLoader, StoredLoader
from .reader import ClawReader, StoredReader
from .rescue import new_session
from .rules import CHECKS
from .sample_database import database_of
from .session import ClawSession, StoredOrigin, StoredSession
from .subagents import OpenClawSubagents
from .turns import prompt_texts, runs_without_a_row
from .writer import OpenClawWriter


class OpenClaw(
    OpenClawDetector,
    OpenClawWriter,
    OpenClawAuthors,
    OpenClawSubagents,
    CompletesSummary[PiSession],
    Pi,
    RepeatsMessages[PiSession],
    StoresInDatabase[PiSession],
):
    home = HOME
    checks = CHECKS
    # Before each request it pairs calls with results, drops malformed calls, rewrites ids and scales images down.
    heals = frozenset(Defect) - {Defect.LONG_TEXT, Defect.LONG_ARGUMENTS, Defect.LARGE_REQUEST}
    known_formats: ClassVar = {**Pi.known_formats, "schema version": [str(each) for each in range(NEWEST_SCHEMA + 1)]}

    def declared_formats(self, session: PiSession) -> Mapping[str, object]:
        schema = session.origin.schema_version if isinstance(session, StoredSession) else None
        return {**super().declared_formats(session), "schema version": schema}

    def sessions_in_database(self, path: str) -> Iterator[Origin]:
        return sessions(path)

    def database_of(self, session: PiSession, lines: bytes) -> bytes:
        return database_of(cast(StoredSession, session), lines)

    def read(self, origin: Origin) -> ClawSession:
        return (StoredReader(self, origin) if isinstance(origin, StoredOrigin) else ClawReader(self, origin)).session()

    def spent(self, session: PiSession) -> str:
        if isinstance(session, StoredSession) and session.origin.is_cold:  # its counters stay behind
            return ""
        counters = cast(ClawSession, session).listed.entry
        counted = total(counters, "inputTokens", "outputTokens") or total(counters, "totalTokens")
        return spending(max(counted, blank_reply_tokens(session)), total(counters, "estimatedCostUsd"))

    def remnants(self, session: PiSession) -> list[Remnant]:
        runs = runs_without_a_row(cast(ClawSession, session), prompt_texts(session))
        archived = texts_of_originals(session) if isinstance(session, StoredSession) else []
        return [*(Remnant("user", run.text, run.source) for run in runs), *archived]

    def completed(self, summary: Summary, session: PiSession) -> Summary:
        key, entry, successor = cast(ClawSession, session).listed
        return summary._replace(
            last_active=summary.last_active or min(total(entry, "updatedAt"), 1e14) / 1000,
            aliases=[key] if key and not successor else [],
            notes=list(_notes(cast(ClawSession, session))),
        )

    def loader(self, session: PiSession) -> ClawLoader:
        return StoredLoader(session) if isinstance(session, StoredSession) else ClawLoader(session)

    def editor(self, session: PiSession) -> PiEditor:
        return OpenClawEditor(session)

    def rescue(self, draft: Draft[PiSession]) -> NewSession:
        return new_session(cast(Draft[ClawSession], draft))


def _notes(session: ClawSession) -> Iterator[Note]:
    key, _, successor = session.listed
    if successor:
        yield Note("superseded", f"its key {key} now leads to session {successor}, as after a rewind", ["rescue"])
    if isinstance(session, StoredSession) and session.origin.is_cold:
        if session.source.size:
            yield Note("archived", "it is in cold storage, from which OpenClaw restores it at its next turn")
        else:
            yield Note("archived", "it is in cold storage, but its archive in sessions/cold cannot be read here")


AGENT = OpenClaw()
