"""How the files of Codex are recognised."""

from __future__ import annotations

import os
import re

from ...adapter.detector import Detector, Match
from ...storage.sample import Sample
from ...values import Record
from .layout import ROW_TYPES, is_row


class CodexDetector(Detector):
    format = "codex"
    name = "Codex"
    opening = re.compile(rb'\{"timestamp":"[^"]*",(?:"ordinal":\d+,)?"type":"session_meta"')

    def match(self, record: Record) -> Match:
        return Match.SURE if is_row(record) and record["type"] in ROW_TYPES else Match.NONE

    def is_row(self, record: Record) -> bool:
        return is_row(record)

    def recognise(self, sample: Sample, records: list[Record]) -> Match:
        if not records and sample.is_blank_log():
            return Match.SURE if os.path.basename(sample.path).startswith("rollout-") else Match.NONE
        return super().recognise(sample, records)


DETECTOR = CodexDetector()
