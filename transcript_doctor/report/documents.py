"""The JSON forms of a report and of a listing. The schema is rules/schemas/report.json."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import orjson

from ..adapter.gaps import shown_parent
from ..adapter.home import Note, Summary
from ..checking.results import FileReport, Finding, Health, Report, command_for
from ..conversation.previews import preview_of
from ..values import Record, timestamp
from .escape import PROGRAM, readable

if TYPE_CHECKING:
    from ..checking.listing import Listing
    from ..commands.list import Listed
    from ..commands.rescue import Rescued
    from ..commands.show import Diagnosis

MAX_EDITS = 1000
# Valid as they are in JSON, but a terminal or a CI log would act on them. They occur only inside strings.
_OBEYED = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]|#(?=#\[)")


def as_text(value: object, option: int | None = None) -> str:
    try:
        encoded = orjson.dumps(value, option=option)
    except orjson.JSONEncodeError:  # A file name that is not UTF-8 can reach any field, such as a project or a source.
        encoded = orjson.dumps(_with_readable_strings(value), option=option)
    return _OBEYED.sub(lambda found: f"\\u{ord(found[0]):04x}", encoded.decode())


def _with_readable_strings(value: object) -> object:
    if isinstance(value, dict):
        return {key: _with_readable_strings(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_with_readable_strings(inner) for inner in value]
    return readable(value) if isinstance(value, str) else value


def dump(document: Record) -> bytes:
    return as_text(document, orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).encode()


def write_document(document: Record) -> None:
    sys.stdout.buffer.write(dump(document))


def tool_version() -> str:
    from importlib.metadata import version

    return version("transcript-doctor")


def report_document(report: Report) -> Record:
    found = [finding for file in report.files for finding in file.findings]
    tally = report.tally()
    summary = {
        "transcripts": len(report.files),
        "healthy": tally["healthy"],
        "with_warnings": tally["warnings"],
        "damaged": tally["damaged"],
        "repaired": sum(bool(file.repair and file.repair.written and file.repair.steps) for file in report.files),
        "skipped": report.skipped,
        "failed": len(report.failures),
        "errors": sum(finding.occurrences for finding in found if finding.severity == "error"),
        "warnings": sum(finding.occurrences for finding in found if finding.severity == "warning"),
    }
    failures = [{"path": readable(path), "message": readable(message)} for path, message in report.failures]
    files = [_file(file) for file in report.files]
    document = {"version": 1, "tool_version": tool_version(), "summary": summary, "files": files, "failures": failures}
    if report.known or report.vanished:
        vanished = [{"path": readable(path), "rule": rule, "count": number} for path, rule, number in report.vanished]
        document["baseline"] = {"known": report.known, "vanished": vanished}
    return document


def _file(file: FileReport) -> Record:
    document: Record = {"path": readable(file.path), "format": file.format, "client_version": file.writer or None}
    if file.session is not None:
        document["session"] = file.session
    document["messages"] = {"intended": file.intended, "resumed": file.resumed}
    document["findings"] = [_finding(finding) for finding in file.findings]
    if file.caveats:
        document["caveats"] = list(file.caveats)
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
    if finding.cure:
        document["cure"] = [readable(word) for word in finding.cure]
    return document


def listing_document(listing: Listing, diagnosis: Diagnosis, arguments: Sequence[str]) -> Record:
    """`arguments` end the next command. They name the session, and the client if the user did."""
    session, client = listing.analysis.session, listing.loss.resumed.client
    entries = [
        {
            "line": row.line,
            "id": row.id,
            "parent": shown_parent(row),
            "kind": row.kind,
            "preview": preview_of(session, row),
            "status": listing.status(row),
        }
        for row in session.entries
    ]
    return {
        "version": 1,
        "path": readable(session.path),
        "client": client.first or session.agent.format,
        "entries": entries,
        "notes": _notes(diagnosis.notes),
        "tokens": diagnosis.tokens,
        "heaviest": [row._asdict() for row in diagnosis.heaviest],
        "next": _command(diagnosis.advice.words, arguments) if diagnosis.advice and diagnosis.advice.words else None,
    }


def deleted_document(summary: Summary) -> Record:
    return {
        "version": 1,
        "path": readable(summary.path),
        "client": summary.format,
        "entries": [],
        "notes": _notes(summary.notes),
        "tokens": 0,
        "heaviest": [],
        "next": _command(["export"], [summary.id]),
    }


def _command(words: Sequence[str], session: Sequence[str]) -> list[str]:
    return [PROGRAM, *map(readable, command_for(words, session))]


def _notes(notes: Sequence[Note]) -> list[Record]:
    return [{"note": note.id, "message": readable(note.message)} for note in notes]


def sessions_document(sessions: Sequence[Listed]) -> Record:
    return {"version": 1, "sessions": [_session(summary, health) for summary, health in sessions]}


def _session(summary: Summary, health: Health) -> Record:
    document = {
        "id": readable(summary.id),
        "path": readable(summary.path),
        "format": summary.format,
        "title": summary.title,
        "project": summary.project,
        "last_active": timestamp(summary.last_active),
        "size": summary.size,
        "health": health,
        "notes": [note.id for note in summary.notes],
    }
    return document if summary.match is None else document | {"match": summary.match}


def rescue_document(done: Rescued) -> Record:
    return {
        "version": 1,
        "path": readable(done.path),
        "session": done.id,
        "import": [readable(word) for word in done.import_command] or None,
        "resume": [readable(word) for word in done.resume],
        "written": done.written,
        "notes": [readable(note) for note in done.notes],
        "left_out": [{"what": each.what, "count": each.number, "size": each.size} for each in done.left_out],
    }
