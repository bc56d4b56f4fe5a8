"""How the files of Gemini CLI are recognised."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from itertools import islice
from typing import TYPE_CHECKING, ClassVar

from ...adapter.detector import Detector, Match
from ...adapter.versions import HasVersions
from ...patterns import lazy_pattern
from ...storage.sample import Sample
from ...values import Record, array, dig
from .rows import ONE_LINE_OPENING, is_header, is_indented_document, is_one_line_document

if TYPE_CHECKING:
    from .session import GeminiSession

_TYPES = ("user", "gemini", "info", "error", "warning")
_MESSAGE_KEYS = {"id", "timestamp", "type", "content", "displayContent"}
_EDITS = ("$set", "$patch", "$rewindTo")
_FORKS_REPLY = lazy_pattern(rb'"type"\s*:\s*"qwen"')  # Qwen Code's early sessions are otherwise the same
_PEEK = 1 << 16

# The cleanup looks at every file with such a name, and takes those that share a suffix for one session.
SESSION_NAME = lazy_pattern(r"session-.*?(?:-([A-Za-z0-9]{8}))?\.jsonl?", re.DOTALL)


class GeminiDetector(Detector, HasVersions):
    format = "gemini"
    name = "Gemini CLI"
    opening = ONE_LINE_OPENING
    known_formats: ClassVar = {"format version": ()}  # No release that was tested writes one.

    def match(self, record: Record) -> Match:
        if "projectHash" in record:
            return Match.SURE if is_header(record) else Match.NONE
        if len(record) == 1:  # these are also what an update looks like in MongoDB
            return Match.WEAK if next(iter(record)) in _EDITS else Match.NONE
        if "content" not in record or not self.is_row(record):
            return Match.NONE
        if record["type"] == "gemini" and ("thoughts" in record or "tokens" in record or "toolCalls" in record):
            return Match.SURE
        return Match.WEAK if record.keys() <= _MESSAGE_KEYS else Match.NONE

    def is_row(self, record: Record) -> bool:
        if "timestamp" in record and record.get("type") in _TYPES:
            return isinstance(record.get("id"), str)
        return is_header(record) or (len(record) == 1 and next(iter(record)) in _EDITS)

    def declared_formats(self, session: GeminiSession) -> Mapping[str, object]:
        return {"format version": session.version}

    def recognise(self, sample: Sample, records: list[Record]) -> Match:
        if not records:
            if suffix_of(sample.path) and (sample.is_blank_log() or sample.is_wiped()):
                return Match.SURE
            source = sample.source
            if is_indented_document(source) or (sample.is_document() and is_one_line_document(source)):
                return Match.NONE if _FORKS_REPLY.search(source.read(0, _PEEK)) else Match.SURE
        match = super().recognise(sample, records)
        if match != Match.WEAK or not records:
            return match
        # With no header: a plain message proves nothing, and an edit nothing, but the two together do.
        more = list(islice(sample.head(), 50))
        has_edits = any(len(each) == 1 for each in more)
        has_messages = any(len(each) > 1 or self._lists_a_message(each) for each in more)
        is_own = all(map(self.match, more)) and has_messages and (has_edits or suffix_of(sample.path))
        return Match.SURE if is_own else Match.NONE

    def _lists_a_message(self, record: Record) -> bool:
        return any(isinstance(each, dict) and self.match(each) for each in array(dig(record, "$set", "messages")))


def suffix_of(path: str) -> str:
    found = SESSION_NAME.fullmatch(os.path.basename(path))
    return (found[1] or "") if found else ""


DETECTOR = GeminiDetector()
