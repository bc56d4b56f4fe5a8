"""How the files of Qwen Code are recognised."""

from __future__ import annotations

import os

from ...adapter.detector import Detector, Match
from ...adapter.versions import HasVersions
from ...patterns import lazy_pattern
from ...storage.sample import Sample
from ...system.paths import parse
from ...values import Record, dig
from .rows import TYPES


class QwenDetector(Detector, HasVersions):
    format = "qwen"
    name = "Qwen Code"
    opening = lazy_pattern(rb'\{"uuid":"[^"]*","parentUuid":null,"sessionId":')
    newest_release = "0.24.4"

    def match(self, record: Record) -> Match:
        if "parentUuid" not in record or "uuid" not in record or record.get("type") not in TYPES:
            return Match.NONE
        is_own = isinstance(dig(record, "message", "parts"), list) or "systemPayload" in record
        return Match.SURE if is_own and "sessionId" in record else Match.NONE

    def is_row(self, record: Record) -> bool:
        return "uuid" in record and "parentUuid" in record

    def recognise(self, sample: Sample, records: list[Record]) -> Match:
        if not records and is_in_chats(sample.path) and sample.is_blank_or_wiped_log():
            return Match.SURE
        return super().recognise(sample, records)


def is_in_chats(path: str) -> bool:
    return parse(os.path.abspath(path)).match("projects/*/chats/*")


DETECTOR = QwenDetector()
