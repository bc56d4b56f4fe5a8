"""The least invasive thing that helps with a file's findings: repair, then rescue, then export."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .results import FileReport, Finding


class Advice(NamedTuple):
    goal: str
    words: Sequence[str]  # our verb and its flags, less the session


def advice_for(file: FileReport, findings: Sequence[Finding]) -> Advice | None:
    errors = [finding for finding in findings if finding.severity == "error"]
    if any(finding.fix == "safe" for finding in errors):
        return Advice("To repair", ["repair"])
    if choice := next((finding for finding in errors if finding.needs_choice), None):
        verb = "rescue" if file.about.read_only else "repair"
        return Advice("To keep the branch written last", [verb, "--tip", choice.related[0].short_id])
    if any(finding.fix for finding in errors):
        return Advice("To preview the unsafe fixes", ["repair", "--unsafe", "--dry-run"])
    if way_out := next((finding.way_out for finding in errors or findings if finding.way_out), None):
        return Advice("To get its text" if way_out[0] == "export" else "To go on in a new session", way_out)
    return Advice("To get its text", ["export"]) if errors else None
