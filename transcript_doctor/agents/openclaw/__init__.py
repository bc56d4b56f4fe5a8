"""OpenClaw: pi's format with a few more kinds of row, in files through 2026.7 and in a database since."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

from ...core.agent import Match
from ...core.blocks import gist
from ...core.home import Note, Remnant, Summary
from ...core.rescue import Draft, NewSession
from ...core.session import Origin
from ...storage.sample import Sample
from ...values import Record, string, total
from ...words import spending
from ..pi import Pi, blank_reply_tokens
from . import side_files
from .home import OpenClawHome
from .places import DATABASE_NAME
from .side_files import INTERNAL_MARKER

if TYPE_CHECKING:
    from ..pi.editor import PiEditor
    from ..pi.session import PiSession
    from .loader import ClawLoader
    from .session import ClawSession


class OpenClaw(Pi):
    format = "openclaw"
    name = "OpenClaw"
    fork_of = Pi.format
    database_name = DATABASE_NAME
    home = OpenClawHome()

    def recognise(self, sample: Sample, records: list[Record]) -> Match:
        if not records and sample.is_blank_log():
            return Match.SURE if side_files.is_home_of(sample.path) else Match.NONE
        if (match := super().recognise(sample, records)) == Match.NONE or side_files.is_home_of(sample.path):
            return match
        is_among_pis = os.path.basename(os.path.dirname(os.path.abspath(sample.path))).startswith("--")
        ends = (record for end in (sample.head(), sample.tail()) for record in end)
        is_marked = any(self._is_marked(record) or (_has_no_link(record) and not is_among_pis) for record in ends)
        return match if is_marked else Match.NONE

    def _is_marked(self, record: Record) -> bool:
        """Whether the row bears a mark that pi itself does not leave."""
        if record.get("type") == "session":
            return False
        from .reader import is_bookkeeping

        if isinstance(message := record.get("message"), dict):
            if "idempotencyKey" in message or "__openclaw" in message or is_bookkeeping(message):
                return True
            if message.get("role") == "user" and INTERNAL_MARKER.search(gist(self.blocks(record))):
                return True
        has_uuid = len(string(record.get("id"))) == 36
        is_own_kind = string(record.get("customType")).startswith(("openclaw", "model-snapshot"))
        return has_uuid or is_own_kind or record.get("type") in ("leaf", "reset") or "appendMode" in record

    def sessions_in_database(self, path: str) -> Iterator[Origin]:
        from .database import sessions  # sqlite3 is slow to import

        return sessions(path)

    def database_of(self, session: PiSession, lines: bytes) -> bytes:
        from .sample_database import database_of
        from .session import StoredSession

        return database_of(cast(StoredSession, session), lines)

    def read(self, origin: Origin) -> ClawSession:
        from ..pi import rules  # noqa: F401
        from . import database_rules, turn_rules  # noqa: F401  (importing a rule declares it)
        from .reader import ClawReader, StoredReader
        from .session import StoredOrigin

        return (StoredReader(self, origin) if isinstance(origin, StoredOrigin) else ClawReader(self, origin)).session()

    def spent(self, session: PiSession) -> str:
        from .session import ClawSession, StoredSession

        if isinstance(session, StoredSession) and session.origin.is_cold:  # its counters stay behind
            return ""
        counters = cast(ClawSession, session).listed.entry
        counted = total(counters, "inputTokens", "outputTokens") or total(counters, "totalTokens")
        return spending(max(counted, blank_reply_tokens(session)), total(counters, "estimatedCostUsd"))

    def remnants(self, session: PiSession) -> list[Remnant]:
        from .session import ClawSession
        from .turns import prompt_texts, runs_without_a_row

        runs = runs_without_a_row(cast(ClawSession, session), prompt_texts(session))
        return [Remnant("user", run.text, run.source) for run in runs]

    def summary_of(self, session: PiSession) -> Summary:
        from .session import ClawSession

        summary, (key, entry, successor) = super().summary_of(session), cast(ClawSession, session).listed
        return summary._replace(
            last_active=summary.last_active or min(total(entry, "updatedAt"), 1e14) / 1000,
            aliases=[key] if key and not successor else [],
            notes=list(_notes(cast(ClawSession, session))),
        )

    def loader(self, session: PiSession) -> ClawLoader:
        from .loader import ClawLoader, StoredLoader
        from .session import StoredSession

        return StoredLoader(session) if isinstance(session, StoredSession) else ClawLoader(session)

    def editor(self, session: PiSession) -> PiEditor:
        from .editor import OpenClawEditor

        return OpenClawEditor(session)

    def rescue(self, draft: Draft[PiSession]) -> NewSession:
        from .rescue import new_session
        from .session import ClawSession

        return new_session(cast(Draft[ClawSession], draft))


def _notes(session: ClawSession) -> Iterator[Note]:
    from .session import StoredSession

    key, _, successor = session.listed
    if successor:
        yield Note("superseded", f"its key {key} now leads to session {successor}, as after a rewind", ["rescue"])
    if isinstance(session, StoredSession) and session.origin.is_cold:
        if session.source.size:
            yield Note("archived", "it is in cold storage, from which OpenClaw restores it at its next turn")
        else:
            yield Note("archived", "it is in cold storage, but its archive in sessions/cold cannot be read here")


def _has_no_link(record: Record) -> bool:
    """OpenClaw's way of continuing from the tip."""
    return record.get("type") != "session" and bool(string(record.get("id"))) and "parentId" not in record
