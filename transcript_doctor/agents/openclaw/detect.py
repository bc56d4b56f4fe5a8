"""How the files of OpenClaw are recognised."""

from __future__ import annotations

import os
import re

from ...adapter.detector import Match
from ...core.blocks import content_blocks, gist
from ...observations import observed
from ...patterns import lazy_pattern
from ...storage.sample import Sample
from ...values import Record, string
from ..pi.detect import PiDetector

DATABASE_NAME = "openclaw-agent.sqlite"
IMPORT_ARCHIVE = "session-sqlite-import-archive"

INDEX = "sessions.json"
INTERNAL_RUNS = "internal-agent-runs"
INTERNAL_MARKER = lazy_pattern(r"^[ \t]*<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>[ \t\r]*$", re.MULTILINE)


class OpenClawDetector(PiDetector):
    format = "openclaw"
    name = "OpenClaw"
    fork_of = PiDetector.format
    database_name = DATABASE_NAME

    def recognise(self, sample: Sample, records: list[Record]) -> Match:
        if not records and sample.is_blank_or_wiped_log():
            return Match.SURE if is_home_of(sample.path) else Match.NONE
        if (match := super().recognise(sample, records)) == Match.NONE or is_home_of(sample.path):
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
            if "idempotencyKey" in message or "__openclaw" in message or is_bookkeeping(message):
                return True
            if message.get("role") == "user" and INTERNAL_MARKER.search(
                gist(content_blocks(message.get("content"), "user", ()))
            ):
                return True
        has_uuid = len(string(record.get("id"))) == 36
        is_own_kind = string(record.get("customType")).startswith(("openclaw", "model-snapshot"))
        return has_uuid or is_own_kind or record.get("type") in ("leaf", "reset") or "appendMode" in record


def _has_no_link(record: Record) -> bool:
    """Whether the row has no `parentId` key, which in OpenClaw means that it continues from the tip."""
    return record.get("type") != "session" and bool(string(record.get("id"))) and "parentId" not in record


def is_bookkeeping(reply: Record) -> bool:
    """Whether OpenClaw wrote this reply, and no model did."""
    return reply.get("provider") == "openclaw" and reply.get("model") in ("delivery-mirror", "gateway-injected")


@observed
def is_home_of(path: str) -> bool:
    """Whether the file lies where OpenClaw keeps transcripts."""
    parts = os.path.abspath(path).split(os.sep)
    if parts[-4:-1:2] == ["agents", "sessions"] or parts[-2] in (INTERNAL_RUNS, IMPORT_ARCHIVE):
        return True
    stem = path.removesuffix(".jsonl").removesuffix(".trajectory")
    neighbours = (f"{stem}.trajectory.jsonl", f"{path}.lock", os.path.join(os.path.dirname(path), INDEX))
    return any(map(os.path.exists, neighbours))


DETECTOR = OpenClawDetector()
