"""Scan one file, and turn what the engine found into plain results."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import partial

from ..adapter.versions import version_notes
from ..analysis.accounting import count_intended
from ..analysis.loss import Analysis, Loss
from ..collector import collector_paused
from ..conversation.previews import most_telling, preview_of
from ..conversation.summaries import title_of
from ..core.entry import Entry
from ..core.session import Session
from ..errors import reason
from ..lint.engine import diagnose
from ..lint.rule import Fault, Layer
from ..sessions.open import Keys, origins_in, read_sessions
from ..storage.side_files import names_in
from ..storage.source import OpenFile, open_source
from .config import Settings
from .results import About, FileReport, Finding, Load, Outcome, Related

MAX_FINDINGS = 20  # of one rule in one file; the last one stands for the rest
_MAX_NAMES = 1000
_UNDESCRIBED = About()  # one for all healthy files, so that a worker sends it once
_VERSION = re.compile(r"\d[\w.+-]{0,40}")


def scan_file(settings: Settings, path: str, keys: Keys | None = None) -> Outcome:
    """With `keys`, only those sessions of a database are read."""

    def scan(session: Session, _: OpenFile) -> FileReport:
        analysis = Analysis(session, settings.client)
        return describe(analysis, diagnose(analysis), settings)

    return each_session(path, scan, keys)


def each_session(path: str, work: Callable[[Session, OpenFile], FileReport], keys: Keys | None = None) -> Outcome:
    """Do the work on each session in the file. An error becomes the outcome's failure, so that the run goes on."""
    reports: list[FileReport] = []
    try:
        with collector_paused(), open_source(path) as source:
            origins = (found for found in origins_in(path, source, keys) if keys is None or found[1].key in keys)
            # No variable may keep a session alive, or the garbage collector would walk its entries once it resumes.
            reports.extend(work(session, source) for session in read_sessions(origins))
    except FileNotFoundError as error:
        return Outcome(path, tuple(reports), reason(error) + _nearest_name(path))
    except Exception as error:
        return Outcome(path, tuple(reports), reason(error))
    return Outcome(path, tuple(reports))


def _nearest_name(path: str) -> str:
    from difflib import get_close_matches

    folder, name = os.path.split(path.rstrip(os.sep))
    others = [other for other in names_in(folder or ".")[:_MAX_NAMES] if other != name]
    return "".join(f"; did you mean {os.path.join(folder, near)}?" for near in get_close_matches(name, others, 1, 0.8))


def describe(analysis: Analysis, faults: list[Fault], settings: Settings, rehearse: bool = True) -> FileReport:
    session, found = analysis.session, findings(analysis, faults, settings, rehearse)
    about = describe_session(analysis) if found else _UNDESCRIBED
    return FileReport(
        path=session.path,
        format=session.agent.format,
        intended=count_intended(analysis),
        resumed=analysis.resumed,
        findings=found,
        session=session.origin.key,
        about=about,
        id=session.id,
        writer=session.writer if _VERSION.fullmatch(session.writer) else "",
        caveats=tuple(version_notes(session)),
    )


def findings(analysis: Analysis, faults: list[Fault], settings: Settings, rehearse: bool = True) -> tuple[Finding, ...]:
    """The faults that the settings report, as findings.

    With `rehearse`, the safe fixes are first tried in memory. That is needless if a repair was just planned in which no
    fix was withheld.
    """
    if rehearse and any(fault.fix for fault in faults):
        from ..planning.rehearsal import as_rehearsed  # the planner is too slow to import for a healthy scan

        faults = as_rehearsed(analysis, faults, partial(is_due, settings, analysis.session.path))
    groups: dict[tuple[object, ...], list[Fault]] = {}
    for fault in faults:
        groups.setdefault((fault.rule, fault.severity, fault.fix and fault.fix.safe), []).append(fault)
    found = []
    for group in groups.values():
        if settings.reports(group[0].rule, analysis.session.path):
            group.sort(key=lambda fault: fault.line)
            found += [_finding(analysis, fault) for fault in group[:MAX_FINDINGS]]
            found[-1] = found[-1]._replace(occurrences=max(1, len(group) - MAX_FINDINGS + 1))
    return tuple(sorted(found, key=lambda finding: (finding.line, finding.rule)))


def is_due(settings: Settings, path: str, fault: Fault) -> bool:
    """Whether a repair with these settings is to fix the fault, provided that its fix is allowed."""
    return (settings.strict or fault.severity == "error") and settings.reports(fault.rule, path)


def is_to_be_fixed(settings: Settings, path: str, unsafe: bool, fault: Fault) -> bool:
    """Whether `repair` applies the fault's fix. Advice asks this too, so that its trial is the repair that it names."""
    return fault.fix is not None and (unsafe or fault.fix.safe) and is_due(settings, path, fault)


def _finding(analysis: Analysis, fault: Fault) -> Finding:
    session, origin = analysis.session, analysis.session.origin
    related = tuple(_related(session, row, label) for row, label in fault.related)
    if fault.needs_choice:
        related = tuple(place._replace(short_id=analysis.graph.short_id(place.id)) for place in related)
    fix = None if origin.read_only else fault.fix
    by_rescue = () if fix or not fault.fix else ("rescue",) if fault.fix.safe else ("rescue", "--unsafe")
    return Finding(
        rule=fault.rule,
        severity=fault.severity,
        line=fault.line,
        message=fault.message,
        fix=None if not fix else "safe" if fix.safe else "unsafe",
        related=related,
        seq=origin.row_numbers[fault.line - 1] if 0 < fault.line <= len(origin.row_numbers) else None,
        row=_row_id(session, fault),
        urgent=fault.urgent,
        needs_choice=fault.needs_choice,
        quote=fault.quote,
        way_out=tuple(fault.way_out) or by_rescue,
        cure=tuple(fault.cure),
    )


def _row_id(session: Session, fault: Fault) -> str:
    """The id of the fault's row. Empty unless the file itself holds that id, since one that we made up may change."""
    row = session.row_on(fault.line) if fault.layer >= Layer.GRAPH else None
    return row.id if row and session.record(row).get(session.agent.id_key) == row.id else ""


def _related(session: Session, row: Entry, label: str) -> Related:
    return Related(row.line, row.id, label, preview_of(session, row))


def load_of(analysis: Analysis, loss: Loss) -> Load:
    return Load(analysis.label(analysis.like(loss)), analysis.count_resumed(loss), loss.resumed.failure)


def describe_session(analysis: Analysis) -> About:
    session, worst = analysis.session, analysis.newest if analysis.newest.lost else analysis.worst
    lost = [row for row in analysis.messages if row in worst.lost] if not worst.resumed.failure else []
    first_lost = most_telling(session, lost) if lost else None
    return About(
        title=title_of(session),
        project=session.project,
        last_active=session.last_active(),
        today=load_of(analysis, analysis.newest),
        worst=load_of(analysis, analysis.worst),
        first_lost=_related(session, first_lost, first_lost.kind) if first_lost else None,
        resume=tuple(session.agent.home.resume_command(session.path, session.id)),
        read_only=session.origin.read_only,
    )
