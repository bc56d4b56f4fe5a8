"""How the files of pi are recognised."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, ClassVar

from ...adapter.detector import Detector, Match
from ...adapter.versions import HasVersions
from ...core.blocks import Role
from ...patterns import lazy_pattern
from ...storage.sample import Sample
from ...values import Record, array, dig, string

if TYPE_CHECKING:
    from .session import PiSession

ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "toolResult": "tool"}
_SESSION_NAME = lazy_pattern(r"\d{4}-\d\d-\d\dT[\d-]+Z_[\w-]+\.jsonl")
# Types of row that only pi writes, each with a key that it always has.
_OWN_ROWS = {
    "compaction": "tokensBefore",
    "branch_summary": "fromId",
    "custom": "customType",
    "custom_message": "customType",
    "context_edit": "replacement",
    "model_change": "modelId",
    "thinking_level_change": "thinkingLevel",
}


class PiDetector(Detector, HasVersions):
    format = "pi"
    name = "pi"
    opening = lazy_pattern(rb'\{\s*"type"\s*:\s*"session"\s*,\s*"version"\s*:')
    known_formats: ClassVar[Mapping[str, Collection[str]]] = {"format version": ("1", "2", "3", "4")}

    def match(self, record: Record) -> Match:
        type_, message = string(record.get("type")), record.get("message")
        if type_ == "session":
            is_header = "id" in record and "timestamp" in record and ("cwd" in record or "version" in record)
            return Match.NONE if not is_header else Match.SURE if "cwd" in record else Match.WEAK
        if type_ == "message" and isinstance(message, dict):
            return _match_message(record, message)
        if not (type_ and "id" in record and "parentId" in record and "timestamp" in record):
            return Match.NONE
        if type_ in _OWN_ROWS and _OWN_ROWS[type_] in record:
            return Match.SURE
        return Match.WEAK if type_ in (*_OWN_ROWS, "message", "label", "session_info", "leaf") else Match.NONE

    def is_row(self, record: Record) -> bool:
        return ("type" in record and "id" in record and "parentId" in record) or super().is_row(record)

    def declared_formats(self, session: PiSession) -> Mapping[str, object]:
        return {"format version": session.header.get("version")}

    def recognise(self, sample: Sample, records: list[Record]) -> Match:
        if not records and _SESSION_NAME.fullmatch(os.path.basename(sample.path)) and sample.is_blank_or_wiped_log():
            return Match.SURE
        # Some agents use pi's rows below a header of their own. A repair must not add pi's header to such a file.
        if records and not self.is_row(records[0]) and all(record.get("type") != "session" for record in records):
            return Match.NONE
        return super().recognise(sample, records)


def _match_message(record: Record, message: Record) -> Match:
    if string(message.get("role")) not in ROLES or not ("parentId" in record or "timestamp" in record):
        return Match.NONE
    types = {string(dig(block, "type")) for block in array(message.get("content"))}
    if types & {"tool_use", "tool_result"}:  # pi has other names for these
        return Match.NONE
    is_own = type(message.get("timestamp")) is int or "toolCallId" in message or "stopReason" in message
    return Match.SURE if is_own or "toolCall" in types else Match.WEAK if "parentId" in record else Match.NONE


DETECTOR = PiDetector()
