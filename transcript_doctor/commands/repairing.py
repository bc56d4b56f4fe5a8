"""Repair one file, or undo its last repair. The only caller of `store`."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from typing import NamedTuple

from ..analysis.loss import Analysis
from ..core.entry import DoctorError, Fault, moment
from ..core.session import Transcript
from ..lint.engine import diagnose
from ..planning import plan as planner
from ..storage import backups, store
from ..storage.source import OpenFile, SplicedSource, open_source
from . import discover
from . import opening as formats
from .config import Settings
from .results import Failure, FileReport, Outcome, Repair
from .scanning import describe, each_transcript, explain, findings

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

    def repair(transcript: Transcript, source: OpenFile) -> FileReport:
        tip = _resolve(transcript, options.tip) if options.tip is not None and not transcript.read_only else None
        analysis = Analysis(transcript, transcript.clients(settings.client), tip)
        faults = diagnose(analysis)
        report = describe(analysis, faults, settings)
        if transcript.read_only or transcript.encoding:
            if options.output:
                refusals.append(transcript.read_only or "no copy was written, since the file is not UTF-8")
            return report
        plan = planner.plan(analysis, faults, wanted)
        after, notes = plan.analysis, (plan.objection,) if plan.objection else ()
        done = Repair(
            len(after.messages), after.resumed, findings(after, plan.faults, settings), tuple(plan.steps), notes=notes
        )
        if not options.dry_run and (plan.steps or options.output):
            try:
                done = _write(transcript, source, after.transcript, options, done)
            except (OSError, DoctorError) as error:
                refusals.append(f"not repaired, and left as it was: {explain(error)}")
        about = report.about._replace(resume=tuple(transcript.resume_command(options.output or path)))
        return report._replace(repair=done, about=about) if report.findings or options.output else report

    outcome = each_transcript(path, repair)
    return outcome._replace(failure=refusals[0]) if refusals else outcome


def _resolve(transcript: Transcript, prefix: str) -> str:
    ids = {row.id for row in transcript.entries if row.id.startswith(prefix)}
    if prefix in ids or len(ids) == 1:
        return prefix if prefix in ids else ids.pop()
    raise DoctorError(f"--tip {prefix!r} matches {len(ids) or 'no'} rows; `transcript-doctor show` lists the branches")


def _write(old: Transcript, file: OpenFile, new: Transcript, options: Options, repair: Repair) -> Repair:
    if options.output:
        store.create(options.output, new.source)
        return repair._replace(written=options.output)
    _refuse_if_in_use(old, file, ", or write a repaired copy with --output")
    written = store.replace(old.path, file, new.source, keep_backup=options.backup, carry_over=old.append_only)
    return repair._replace(written=old.path, backup=written.backup, notes=(*repair.notes, *written.notes))


def _refuse_if_in_use(transcript: Transcript, file: OpenFile, alternative: str = "") -> None:
    if holder := transcript.lock_holder():
        raise DoctorError(f"it is in use: {holder}{alternative}")
    # The mtime alone would refuse every fresh copy and checkout.
    now, times = time.time(), (moment(row.time) or 0.0 for row in transcript.entries[-100:])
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
    with open_source(path) as current:
        record = backups.last_repair(os.path.realpath(path), current)
        if not os.path.exists(record.backup):
            raise DoctorError(f"its backup {record.backup} is gone")
        carry_over = True
        for transcript in formats.load(path, current):
            _refuse_if_in_use(transcript, current)
            carry_over = transcript.append_only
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
