"""How the files of Codex are recognised."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from ...adapter.detector import Detector, Match
from ...adapter.versions import HasVersions
from ...patterns import lazy_pattern
from ...storage.sample import Sample
from ...values import Record

if TYPE_CHECKING:
    from .session import CodexSession

ROW_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")


class CodexDetector(Detector, HasVersions):
    format = "codex"
    name = "Codex"
    opening = lazy_pattern(rb'\{"timestamp":"[^"]*",(?:"ordinal":\d+,)?"type":"session_meta"')
    newest_release = "0.177.4"
    known_formats: ClassVar = {"history mode": ("legacy", "paginated")}

    def match(self, record: Record) -> Match:
        return Match.SURE if is_row(record) and record["type"] in ROW_TYPES else Match.NONE

    def is_row(self, record: Record) -> bool:
        return is_row(record)

    def declared_formats(self, session: CodexSession) -> Mapping[str, object]:
        return {"history mode": session.header.payload.get("history_mode")}

    def recognise(self, sample: Sample, records: list[Record]) -> Match:
        if not records and sample.is_blank_or_wiped_log():
            return Match.SURE if os.path.basename(sample.path).startswith("rollout-") else Match.NONE
        return super().recognise(sample, records)


def is_row(record: Record) -> bool:
    return "timestamp" in record and isinstance(record.get("type"), str) and isinstance(record.get("payload"), dict)


DETECTOR = CodexDetector()
