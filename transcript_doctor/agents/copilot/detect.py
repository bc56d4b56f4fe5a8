"""How the files of Copilot CLI are recognised."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from ...adapter.detector import Detector, Match
from ...adapter.versions import HasVersions
from ...patterns import lazy_pattern
from ...storage.sample import Sample
from ...values import UUID_PATTERN, Record, dig, string

if TYPE_CHECKING:
    from .session import CopilotSession

# Types of event, each with a key of its data that tells it from another program's event of that name.
_OWN_EVENTS = {
    "session.start": "copilotVersion",
    "session.resume": "eventCount",
    "session.shutdown": "shutdownType",
    "user.message": "transformedContent",
    "assistant.message": "toolRequests",
    "assistant.turn_start": "turnId",
    "tool.execution_start": "toolCallId",
    "tool.execution_complete": "toolCallId",
}

EVENTS = "events.jsonl"


class CopilotDetector(Detector, HasVersions):
    format = "copilot"
    name = "Copilot CLI"
    opening = lazy_pattern(rb'\{"type":"session\.start","data":\{"sessionId":')
    newest_release = "1.0.102"
    known_formats: ClassVar = {"format version": ("1",)}

    def match(self, record: Record) -> Match:
        if "parentId" not in record or not isinstance(data := record.get("data"), dict):
            return Match.NONE
        is_own = _OWN_EVENTS.get(string(record.get("type"))) in data
        return Match.SURE if is_own and self.is_row(record) else Match.NONE

    def is_row(self, record: Record) -> bool:
        return "parentId" in record and "data" in record and "timestamp" in record and "type" in record

    def declared_formats(self, session: CopilotSession) -> Mapping[str, object]:
        return {"format version": session.start.get("version")}

    def recognise(self, sample: Sample, records: list[Record]) -> Match:
        if (
            not records
            and os.path.basename(sample.path) == EVENTS
            and id_in_path(sample.path)
            and sample.is_blank_or_wiped_log()
        ):
            return Match.SURE
        if (match := super().recognise(sample, records)) == Match.NONE:
            return match
        # The extension for VS Code logs the same events, in files that this client never loads.
        is_editors = records and dig(records[0], "data", "vscodeVersion") is not None
        # What the client prints with `--output-format json` has no header, and has events that no session keeps.
        has_header = any(record.get("type") in ("session.start", "session.resume") for record in records)
        is_output = not has_header and any(each.get("ephemeral") or each.get("type") == "result" for each in records)
        return Match.NONE if is_editors or is_output else match


def id_in_path(path: str) -> str:
    """The client resumes a session by the name of its folder."""
    name = os.path.basename(os.path.dirname(os.path.abspath(path)))
    return name if UUID_PATTERN.fullmatch(name) else ""


DETECTOR = CopilotDetector()
