"""How the files of OpenCode are recognised."""

from __future__ import annotations

import re

from ...adapter.detector import Detector, Match
from ...storage.sample import Sample
from ...values import Record, string
from .places import DATABASE_NAMES, tree_of

HEADER_KEY = "opencode"  # Only the first line of an assembled session has this key. See `assembly.py`.

_DOCUMENT = rb'(?:\xef\xbb\xbf)?\s*\{\s*"info"\s*:\s*\{(?s:.*?)"id"\s*:\s*"ses_'
_PEEK = 4096


class OpenCodeDetector(Detector):
    format = "opencode"
    name = "OpenCode"
    database_name = DATABASE_NAMES

    def match(self, record: Record) -> Match:
        return Match.SURE if HEADER_KEY in record and isinstance(record.get("info"), dict) else Match.NONE

    def is_row(self, record: Record) -> bool:
        is_message = "time" in record and string(record.get("id")).startswith("msg_")
        return is_message or self.match(record) == Match.SURE

    def recognise(self, sample: Sample, records: list[Record]) -> Match:
        if records:
            return self.match(records[0])
        is_document = re.match(_DOCUMENT, sample.source.read(0, _PEEK)) and sample.is_document()
        return Match.SURE if is_document or tree_of(sample.path) else Match.NONE


DETECTOR = OpenCodeDetector()
