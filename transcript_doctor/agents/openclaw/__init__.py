"""OpenClaw: pi's format with a few more kinds of row, in files through 2026.7 and in a database since."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ...core.agent import Match
from ...core.blocks import gist
from ...core.session import Origin
from ...storage.sample import Sample
from ...values import Record, string, total
from ...words import spending
from ..pi import Pi, blank_reply_tokens
from ..pi.editor import PiEditor
from ..pi.reader import PiReader
from ..pi.session import PiSession
from . import side_files, turn_rules  # noqa: F401  (importing a rule declares it)
from .home import DATABASE_NAME, OpenClawHome, StoredSession
from .side_files import INTERNAL_MARKER


class OpenClawReader(PiReader):
    continues_from_tip = True

    def is_bookkeeping(self, reply: Record) -> bool:
        return _is_bookkeeping(reply)


class OpenClawEditor(PiEditor):
    def id_in_name(self, name: str) -> str:
        return super().id_in_name(name) or name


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
        if isinstance(message := record.get("message"), dict):
            if "idempotencyKey" in message or "__openclaw" in message or _is_bookkeeping(message):
                return True
            if message.get("role") == "user" and INTERNAL_MARKER.search(gist(self.blocks(record))):
                return True
        has_uuid = len(string(record.get("id"))) == 36
        is_own_kind = string(record.get("customType")).startswith(("openclaw", "model-snapshot"))
        return has_uuid or is_own_kind or record.get("type") == "leaf" or "appendMode" in record

    def sessions_in_database(self, path: str) -> Iterator[Origin]:
        from .database import sessions  # sqlite3 is slow to import

        return sessions(path)

    def read(self, origin: Origin) -> PiSession:
        return OpenClawReader(self, origin).session()

    def spent(self, session: PiSession) -> str:
        origin = session.origin
        counters = (
            origin.counters if isinstance(origin, StoredSession) else side_files.counters(origin.path, session.id)
        )
        counted = total(counters, "inputTokens", "outputTokens") or total(counters, "totalTokens")
        return spending(max(counted, blank_reply_tokens(session)), total(counters, "estimatedCostUsd"))

    def editor(self, session: PiSession) -> PiEditor:
        return OpenClawEditor(session)


def _is_bookkeeping(reply: Record) -> bool:
    return reply.get("provider") == "openclaw" and reply.get("model") in ("delivery-mirror", "gateway-injected")


def _has_no_link(record: Record) -> bool:
    """OpenClaw's way of continuing from the tip."""
    return record.get("type") != "session" and bool(string(record.get("id"))) and "parentId" not in record
