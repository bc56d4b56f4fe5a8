"""Repair one file, or undo its last repair. The only caller of `store`."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

from ..analysis.loss import Analysis
from ..core.session import Session
from ..errors import DoctorError, reason
from ..lint.engine import diagnose
from ..lint.rule import Fault
from ..planning.plan import plan_repair
from ..storage import backups, store
from ..storage.source import OpenFile, SplicedSource, open_source
from ..values import moment
from . import discover
from .config import Settings
from .opening import sessions_in
from .results import Failure, FileReport, Outcome, Repair
from .scanning import describe, each_session, findings

QUIET_SECONDS = 15


class Options(NamedTuple):
    dry_run: bool = False
    unsafe: bool = False
    tip: str | None = None
    output: str | None = None
    backup: bool = True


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
        if read_only:
            if options.output:
                refusals.append(f"no copy was written: {read_only}")
            return report
        plan = plan_repair(analysis, faults, wanted)
        after, remaining = plan.analysis, findings(plan.analysis, plan.faults, settings)
        notes = (*plan.exceptions, *filter(None, [plan.withheld]))
        done = Repair(len(after.messages), after.resumed, remaining, tuple(plan.steps), notes=notes)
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
        return repair._replace(written=options.output)
    _refuse_if_in_use(old, file, ", or write a repaired copy with --output")
    with old.agent.home.lock(old.path, old.id):
        carry_over = old.agent.editor(old).append_only
        written = store.replace(old.path, file, new.source, keep_backup=options.backup, carry_over=carry_over)
    return repair._replace(written=old.path, backup=written.backup, notes=(*repair.notes, *written.notes))


def _refuse_if_in_use(session: Session, file: OpenFile, alternative: str = "") -> None:
    if (holder := session.agent.home.holder(session.path, session.id)) and holder.blocks:
        raise DoctorError(f"it is in use by {holder.who}; {holder.advice}{alternative}")
    # The mtime alone would refuse every fresh copy and checkout.
    now, times = time.time(), (moment(row.time) or 0.0 for row in session.entries[-100:])
    if abs(now - file.status.st_mtime) < QUIET_SECONDS and any(abs(now - seconds) < QUIET_SECONDS for seconds in times):
        raise DoctorError(f"it is in use: written seconds ago. Quit the client and wait {QUIET_SECONDS} s{alternative}")


def repaired_files(paths: Sequence[str]) -> tuple[list[str], list[Failure]]:
    """The named files, and those in the named folders that have a repair to undo."""
    files, failures = [path for path in paths if not os.path.isdir(path)], []
    for folder in filter(os.path.isdir, paths):
        records, unreadable = discover.find([folder], lambda _: False, backups.RECORD_NAME.fullmatch)
        files += [record.rsplit(".", 2)[0] for record in records]
        failures += unreadable or ([] if records else [Failure(folder, "there is no repair to undo in this folder")])
    return list({os.path.realpath(file): file for file in files}.values()), failures


def undo_file(path: str) -> list[str]:
    """Bring back the bytes from before the last repair, with what was appended since. Returns notes for the user."""
    with open_source(path) as current, ExitStack() as locks:
        record = backups.last_repair(os.path.realpath(path), current)
        if not os.path.exists(record.backup):
            raise DoctorError(f"its backup {record.backup} is gone")
        carry_over = True
        for session in sessions_in(path, current):
            _refuse_if_in_use(session, current)
            locks.enter_context(session.agent.home.lock(path, session.id))
            carry_over = session.agent.editor(session).append_only
        with open_source(record.backup) as backup:
            if not record.original.begins(backup):
                raise DoctorError(f"its backup {record.backup} has changed since the repair")
            size, appended = record.original.size, current.read(record.repaired.size, current.size)
            # Rows must not be glued to a torn last line that the repair had removed.
            glues = appended[:1] not in b"\r\n" and size and backup.read(size - 1, size) != b"\n"
            restored = SplicedSource(backup, [(size, backup.size, b"\n" + appended if glues else appended)])
            notes = store.replace(path, current, restored, keep_backup=False, carry_over=carry_over).notes
    store.forget(record.path)
    return [f"kept {len(appended):,} bytes appended since the repair", *notes] if appended else notes
