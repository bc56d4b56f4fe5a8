"""Scan one file, and turn what the engine found into plain results."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..analysis.loss import Analysis
from ..core.entry import MESSAGES, PROMPT, DoctorError, Entry, Fault, moment
from ..core.session import Transcript
from ..lint.engine import diagnose
from ..storage.source import OpenFile, open_source
from . import opening as formats
from .config import Settings
from .results import About, FileReport, Finding, Outcome, Related

MAX_FINDINGS = 20  # of one rule in one file; the last one stands for the rest


def scan_file(settings: Settings, path: str) -> Outcome:
    def scan(transcript: Transcript, _: OpenFile) -> FileReport:
        analysis = Analysis(transcript, transcript.clients(settings.client))
        return describe(analysis, diagnose(analysis), settings)

    return each_transcript(path, scan)


def each_transcript(path: str, work: Callable[[Transcript, OpenFile], FileReport]) -> Outcome:
    """Whatever goes wrong with one file is a value, so that the run goes on."""
    reports: list[FileReport] = []
    try:
        with collector_paused(), open_source(path) as source:
            for transcript in formats.load(path, source):
                reports.append(work(transcript, source))
    except Exception as error:
        return Outcome(path, tuple(reports), explain(error))
    return Outcome(path, tuple(reports))


def explain(error: Exception) -> str:
    if isinstance(error, DoctorError):
        return str(error)
    if isinstance(error, OSError):
        return error.strerror or str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    return f"internal error ({type(error).__name__}); please report it"


@contextmanager
def collector_paused() -> Iterator[None]:
    """Entries form no cycles, and the collector would walk them all again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def describe(analysis: Analysis, faults: list[list[Fault]], settings: Settings) -> FileReport:
    transcript, found = analysis.transcript, findings(analysis, faults, settings)
    session = None if transcript.sequence is None else transcript.session
    about = describe_session(analysis) if found else About()
    return FileReport(
        transcript.path, transcript.format, len(analysis.messages), analysis.resumed, found, session, None, about
    )


def findings(analysis: Analysis, faults: list[list[Fault]], settings: Settings) -> tuple[Finding, ...]:
    groups: dict[tuple[object, ...], list[Fault]] = {}
    for fault in (fault for layer in faults for fault in layer):
        groups.setdefault((fault.rule, fault.severity, fault.fix and fault.fix.safe), []).append(fault)
    found = []
    for group in groups.values():
        if settings.reports(group[0].rule, analysis.transcript.path):
            group.sort(key=lambda fault: fault.line)
            found += [_finding(analysis, fault) for fault in group[:MAX_FINDINGS]]
            found[-1] = found[-1]._replace(occurrences=max(1, len(group) - MAX_FINDINGS + 1))
    return tuple(sorted(found, key=lambda finding: (finding.line, finding.rule)))


def _finding(analysis: Analysis, fault: Fault) -> Finding:
    transcript = analysis.transcript
    related = tuple(_related(transcript, row, label) for row, label in fault.related)
    if fault.rule == "competing-tips":
        related = tuple(place._replace(short_id=analysis.graph.short_id(place.id)) for place in related)
    seq = transcript.sequence[fault.line - 1] if transcript.sequence else None
    finding = Finding(fault.rule, fault.severity, fault.line, fault.message, None, 1, related, seq)
    return (
        finding._replace(fix="safe" if fault.fix.safe else "unsafe")
        if fault.fix and not transcript.read_only
        else finding
    )


def _related(transcript: Transcript, row: Entry, label: str) -> Related:
    return Related(row.line, row.id, label, preview(transcript, row))


def preview(transcript: Transcript, row: Entry, length: int = 120) -> str:
    text = " ".join(transcript.text(row)[: 8 * length].split())
    return text if len(text) <= length else text[: length - 3] + "..."


def describe_session(analysis: Analysis) -> About:
    transcript, worst = analysis.transcript, analysis.worst
    title, project = transcript.describe()
    if not title and (first := next((row for row in transcript.entries if row.kind is PROMPT), None)):
        title = preview(transcript, first)
    lost = [row for row in analysis.messages if row in worst.lost] if not worst.resumed.failure else []
    first_lost = next((row for row in lost if row.kind is PROMPT), lost[0] if lost else None)
    times = (moment(row.time) for row in reversed(transcript.entries) if row.kind in MESSAGES)
    alike = [
        loss
        for loss in analysis.as_written
        if (len(loss.lost), loss.resumed.failure) == (len(worst.lost), worst.resumed.failure)
    ]
    return About(
        title=title,
        project=project,
        last_active=next(filter(None, times), None),
        clients=analysis.label(alike),
        failure=worst.resumed.failure,
        first_lost=_related(transcript, first_lost, first_lost.kind) if first_lost else None,
        resume=tuple(transcript.resume_command(transcript.path)),
        read_only=transcript.read_only,
    )
