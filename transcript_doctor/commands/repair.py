"""`repair`: mend transcripts in place."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ..adapter.abilities import client_locked_out
from ..analysis.loss import Analysis
from ..checking import workers
from ..checking.batches import scan_files
from ..checking.config import Settings
from ..checking.results import FileReport, Outcome, Repair, Report
from ..checking.runs import Watcher, baseline_of, collect_report, unwatched
from ..checking.scanning import describe, each_session, findings
from ..core.session import Session
from ..errors import DoctorError, Failure, reason
from ..lint.engine import diagnose
from ..lint.rule import Fault
from ..planning.plan import Plan, plan_repair
from ..sessions import discover
from ..storage import backups, store
from ..storage.source import OpenFile
from ..values import moment

QUIET_SECONDS = 15


class Options(NamedTuple):
    dry_run: bool = False
    unsafe: bool = False
    tip: str | None = None
    output: str | None = None
    backup: bool = True
    is_ending: bool = False  # the client has said that it is done with the session, so fresh rows are no sign of use


def repair(
    paths: Sequence[str], settings: Settings, options: Options, jobs: int | None = 1, watch: Watcher = unwatched
) -> Report:
    is_targeted = options.tip is not None or options.output is not None
    if is_targeted and (len(paths) != 1 or os.path.isdir(paths[0])):
        raise DoctorError("--tip and --output need exactly one file")
    if options.output is not None and os.path.lexists(options.output):
        raise DoctorError(f"{options.output} already exists; --output never overwrites a file")
    files, failures = discover.find(paths, settings.excludes)
    if is_targeted:  # The user asked for this one file, so it must not be passed over in silence.
        settings = settings._replace(skip_others=False)
        failures += [] if files else [Failure(paths[0], "not checked: the configuration excludes it")]
    settings = baseline.sparing(settings) if (baseline := baseline_of(settings)) else settings
    mend = partial(repair_file, settings, options)
    jobs = jobs or workers.worthwhile_jobs(files)
    if jobs == 1 or is_targeted:
        outcomes: Iterator[Outcome] = map(mend, files)
    else:  # workers only find the damaged files; all writing is done here, where Ctrl-C is handled
        scanned = workers.run(partial(scan_files, settings), files, jobs)
        outcomes = (mend(each.path) if any(file.findings for file in each.files) else each for each in scanned)
    with backups.listing_each_folder_once():
        return collect_report(paths, files, failures, watch(outcomes, files), settings)


def repair_file(settings: Settings, options: Options, path: str) -> Outcome:
    refusals: list[str] = []

    def wanted(fault: Fault) -> bool:
        allowed = options.unsafe or (fault.fix is not None and fault.fix.safe)
        return allowed and (settings.strict or fault.severity == "error") and settings.reports(fault.rule, path)

    def repair(session: Session, source: OpenFile) -> FileReport:
        read_only = session.origin.read_only
        tip = resolve_tip(session, options.tip) if options.tip is not None and not read_only else None
        analysis = Analysis(session, settings.client, tip)
        faults = diagnose(analysis)
        report = describe(analysis, faults, settings)
        # As for any file with nothing to fix, --output gives a plain one's bytes as they are.
        if read_only and not (options.output and session.source == source):
            if options.output:
                refusals.append(f"no copy was written: {read_only}")
            return report
        plan = Plan(analysis, faults) if read_only else plan_repair(analysis, faults, wanted)
        after, remaining = plan.analysis, findings(plan.analysis, plan.faults, settings)
        notes = (*plan.exceptions, *filter(None, [plan.withheld]))
        done = Repair(len(after.messages), after.resumed, remaining, tuple(plan.steps), notes=notes)
        done = done._replace(resumed_today=len(after.messages) - len(after.newest.lost))
        if not options.dry_run and (plan.steps or options.output):
            try:
                done = _write(session, source, after.session, options, done)
            except (OSError, DoctorError) as error:
                refusals.append(f"not repaired, and left as it was: {reason(error)}")
        about = report.about._replace(
            resume=tuple(session.agent.home.resume_command(options.output or path, session.id))
        )
        return report._replace(repair=done, about=about) if report.findings or options.output else report

    outcome = each_session(path, repair)
    return outcome._replace(failure=refusals[0]) if refusals else outcome


def resolve_tip(session: Session, prefix: str) -> str:
    ids = {row.id for row in session.entries if row.id.startswith(prefix)}
    if prefix in ids or len(ids) == 1:
        return prefix if prefix in ids else ids.pop()
    raise DoctorError(f"--tip {prefix!r} matches {len(ids) or 'no'} rows; `transcript-doctor show` lists the branches")


def _write(old: Session, file: OpenFile, new: Session, options: Options, repair: Repair) -> Repair:
    if options.output:
        store.create(options.output, new.source)
        warning = "once resumed, this copy appends its turns to the original; `rescue` makes a session of its own"
        notes = [warning] if old.agent.home.copy_writes_to_original() else []
        return repair._replace(written=options.output, notes=(*repair.notes, *notes))
    refuse_if_in_use(old, file, ". `rescue` writes a new session even now", options.is_ending)
    with client_locked_out(old, old.path):
        carry_over = old.agent.editor(old).append_only
        written = store.replace(old.path, file, new.source, keep_backup=options.backup, carry_over=carry_over)
    return repair._replace(written=old.path, backup=written.backup, notes=(*repair.notes, *written.notes, *_risks(old)))


def _risks(session: Session) -> Iterator[str]:
    """What could yet undo the good of a repair: a cleanup, or a client that holds the old history."""
    home = session.agent.home
    yield from (note.message for note in home.notes(session.agent.summary_of(session)))
    if holder := home.holder(session.path, session.id):
        yield f"{holder.who} has it open: {holder.advice}"


def refuse_if_in_use(session: Session, file: OpenFile, alternative: str = "", is_ending: bool = False) -> None:
    if (holder := session.agent.home.holder(session.path, session.id)) and holder.blocks:
        raise DoctorError(f"it is in use by {holder.who}; {holder.advice}{alternative}")
    if is_ending:
        return
    # The mtime alone would refuse every fresh copy and checkout.
    now, times = time.time(), (moment(row.time) or 0.0 for row in session.entries[-100:])
    if abs(now - file.status.st_mtime) < QUIET_SECONDS and any(abs(now - seconds) < QUIET_SECONDS for seconds in times):
        raise DoctorError(f"it is in use: written seconds ago. Quit the client and wait {QUIET_SECONDS} s{alternative}")
