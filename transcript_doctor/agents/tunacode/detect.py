"""How the files of TunaCode are recognised."""

from __future__ import annotations

import json
import os
from codecs import BOM_UTF8
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from ...adapter.detector import Detector, Match
from ...adapter.versions import HasVersions
from ...errors import DoctorError
from ...patterns import lazy_pattern
from ...storage import salvage
from ...storage.sample import Sample
from ...storage.source import Source
from ...values import Record, mapping

if TYPE_CHECKING:
    from .session import TunaSession

_NAME = lazy_pattern(r"[0-9a-f]{16}_[0-9a-f-]{36}\.json")
_OPENING = lazy_pattern(rb'\s*\{\s*"version"\s*:\s*1\s*,\s*"session_id"\s*:\s*"[^"]*"\s*,\s*"project_id"')
_PEEK = 1 << 16

MAX_DOCUMENT = 256 << 20


class TunaDetector(Detector, HasVersions):
    format = "tunacode"
    name = "TunaCode"
    known_formats: ClassVar = {"format version": ("1",)}

    def match(self, record: Record) -> Match:
        return Match.SURE if {"session_id", "session_total_usage", "messages"} <= record.keys() else Match.NONE

    def declared_formats(self, session: TunaSession) -> Mapping[str, object]:
        return {"format version": session.document.get("version")}

    def recognise(self, sample: Sample, records: list[Record]) -> Match:
        # A document on one line gives two records, its "first" and "last". More records mean a log.
        if len(records) > 2:
            return Match.NONE
        source = sample.source
        ends = source.read(0, _PEEK) + source.read(max(_PEEK, source.size - _PEEK), source.size)
        begins_as_one = _OPENING.match(ends.removeprefix(BOM_UTF8)) or _NAME.fullmatch(os.path.basename(sample.path))
        if not begins_as_one and b'"session_total_usage"' not in ends:  # so that ordinary JSON is not parsed
            return Match.NONE
        _, document, torn_line = parse_document(source)
        return (
            Match.SURE
            if begins_as_one and (torn_line or {"project_id", "messages"} <= document.keys())
            else self.match(document)
        )


def parse_document(source: Source) -> tuple[bytes, Record, int]:
    """The bytes, the document, and the line at which it breaks off, if it does."""
    if source.size > MAX_DOCUMENT:
        raise DoctorError(f"not checked: a JSON document may have at most {MAX_DOCUMENT >> 20} MiB")
    raw = source.read(0, source.size)
    try:
        document = salvage.parse(raw.removeprefix(BOM_UTF8), salvage.ANY_JSON)
    except ValueError as error:
        return raw, {}, error.lineno if isinstance(error, json.JSONDecodeError) else 1
    except RecursionError:
        raise DoctorError("not checked: the document is nested too deeply") from None
    return raw, mapping(document), 0


DETECTOR = TunaDetector()
