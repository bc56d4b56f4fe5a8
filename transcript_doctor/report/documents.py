"""The JSON forms of a report and of a listing. The schema is rules/schemas/report.json."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import orjson

from ..commands.results import FileReport, Finding, Report
from ..values import Record
from .escape import readable

if TYPE_CHECKING:
    from ..commands.listing import Listing

MAX_EDITS = 1000
# Valid as they are in JSON, but a terminal or a CI log would act on them. They occur only inside strings.
_OBEYED = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]|#(?=#\[)")


def dump(document: Record) -> bytes:
    text = orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode()
    return _OBEYED.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode()


def report_document(report: Report) -> Record:
    found = [finding for file in report.files for finding in file.findings]
    damaged = sum(bool(report.failing(file.findings)) for file in report.files)
    summary = {
        "transcripts": len(report.files),
        "healthy": len(report.files) - damaged,
        "damaged": damaged,
        "repaired": sum(bool(file.repair and file.repair.written and file.repair.steps) for file in report.files),
        "skipped": report.skipped,
        "failed": len(report.failures),
        "errors": sum(finding.occurrences for finding in found if finding.severity == "error"),
        "warnings": sum(finding.occurrences for finding in found if finding.severity == "warning"),
    }
    failures = [{"path": readable(path), "message": readable(message)} for path, message in report.failures]
    return {"version": 1, "summary": summary, "files": [_file(file) for file in report.files], "failures": failures}


def _file(file: FileReport) -> Record:
    document: Record = {"path": readable(file.path), "format": file.format}
    if file.session is not None:
        document["session"] = file.session
    document["messages"] = {"intended": file.intended, "resumed": file.resumed}
    document["findings"] = [_finding(finding) for finding in file.findings]
    if repair := file.repair:
        document["repair"] = {
            "written": repair.written and readable(repair.written),
            "backup": repair.backup and readable(repair.backup),
            "messages": {"intended": repair.intended, "resumed": repair.resumed},
            "edits": [step._asdict() for step in repair.steps[:MAX_EDITS]],
            "remaining": [_finding(finding) for finding in repair.remaining],
            "notes": [readable(note) for note in repair.notes],
        }
    return document


def _finding(finding: Finding) -> Record:
    document = {key: getattr(finding, key) for key in ("rule", "severity", "line", "message", "fix", "occurrences")}
    document["related"] = [{"line": place.line, "id": place.id, "label": place.label} for place in finding.related]
    if finding.seq is not None:
        document["seq"] = finding.seq
    return document


def listing_document(listing: Listing) -> Record:
    session, client = listing.analysis.session, listing.loss.resumed.client
    entries = [
        {
            "line": row.line,
            "id": row.id,
            "parent": row.parent,
            "kind": row.kind,
            "preview": session.preview(row),
            "status": listing.status(row),
        }
        for row in session.entries
    ]
    return {
        "version": 1,
        "path": readable(session.path),
        "client": client.first or session.agent.format,
        "entries": entries,
    }
