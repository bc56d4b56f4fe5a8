"""`repair`: mend transcripts in place."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from .. import registry
from ..adapter.abilities import RecordsLastUse, client_locked_out
from ..adapter.stores import Store
from ..analysis.accounting import count_intended
from ..analysis.loss import Analysis
from ..checking import workers
from ..checking.batches import scan_files
from ..checking.config import Settings
from ..checking.in_use import idle_client_notes, refuse_if_in_use
from ..checking.results import FileReport, Outcome, Repair, Report
from ..checking.runs import Selection, Watcher, baseline_of, collect_report, unwatched
from ..checking.scanning import describe, each_session, findings, is_to_be_fixed
from ..conversation.summaries import summary_of_sample
from ..core.fix import Fix
from ..core.session import Session
from ..errors import DoctorError, Failure, reason
from ..lint.engine import diagnose
from ..lint.rule import Fault
from ..planning.plan import Plan, plan_repair
from ..sessions import discover
from ..sessions.lost_projects import warning_on_project
from ..sessions.stores import all_stores
from ..sessions.summarise import summary_for
from ..sessions.tips import resolve_tip
from ..sessions.whereabouts import Whereabouts
from ..storage import store
from ..storage.listing import listing_each_folder_once
from ..storage.sample import Sample
from ..storage.source import OpenFile


class Options(NamedTuple):
    dry_run: bool = False
    unsafe: bool = False
    tip: str | None = None
    output: str | None = None
    backup: bool = True
    is_ending: bool = False  # the client has said that it is done with the session, so fresh rows are no sign of use


def repair(
    paths: Sequence[str],
    settings: Settings,
    options: Options,
    jobs: int | None = 1,
    watch: Watcher = unwatched,
    selection: Selection | None = None,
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
    # Finding the stores lists the home folder, which may be large, so that is done once for all files.
    mend = partial(repair_file, settings, options, selection=selection, find_stores=cache(all_stores))
    jobs = jobs or workers.worthwhile_jobs(files)
    if jobs == 1 or is_targeted:
        outcomes: Iterator[Outcome] = map(mend, files)
    else:  # Workers only find the damaged files. All writing is done in this process, which handles Ctrl-C.
        scanned = workers.run(partial(scan_files, settings, selection=selection), files, jobs)
        outcomes = (mend(each.path) if any(file.findings for file in each.files) else each for each in scanned)
    with listing_each_folder_once():
        return collect_report(paths, files, failures, watch(outcomes, files), settings)


def repair_file(
    settings: Settings,
    options: Options,
    path: str,
    selection: Selection | None = None,
    find_stores: Callable[[], Sequence[Store]] = all_stores,
) -> Outcome:
    refusals: list[str] = []
    wanted = partial(is_to_be_fixed, settings, path, options.unsafe)

    def repair(session: Session, source: OpenFile) -> FileReport:
        read_only = session.origin.read_only
        tip = resolve_tip(session, options.tip) if options.tip is not None and not read_only else None
        analysis = Analysis(session, settings.client, tip)
        faults = diagnose(analysis)
        plan = Plan(analysis, faults) if read_only else plan_repair(analysis, faults, wanted)
        report = describe(analysis, faults, settings, rehearse=bool(plan.withheld))
        # With --output, a plain file that we may not edit is copied unchanged, like a file with nothing to fix.
        if read_only and not (options.output and session.source == source):
            if options.output:
                refusals.append(f"no copy was written: {read_only}")
            return report
        if plan.steps and not options.output:
            plan = _with_last_use_renewed(plan)
        after, remaining = plan.analysis, findings(plan.analysis, plan.faults, settings, rehearse=bool(plan.withheld))
        notes = (*plan.exceptions, *filter(None, [plan.withheld, read_only]))
        done = Repair(count_intended(after), after.resumed, remaining, tuple(plan.steps), notes=notes)
        done = done._replace(resumed_today=after.count_resumed(after.newest))
        if not options.dry_run and (plan.steps or options.output):
            try:
                if options.output:
                    written = _write_copy(after.session, options.output)
                else:
                    written = _write_in_place(session, source, after.session, options)
                notes = (*notes, *written.notes)
                done = done._replace(written=options.output or session.path, backup=written.backup, notes=notes)
            except (OSError, DoctorError) as error:
                refusals.append(f"not repaired, and left as it was: {reason(error)}")
        if options.output:
            resume = _resume_command_for_copy(session, options.output)
            report = report._replace(about=report.about._replace(resume=tuple(resume)))
        elif done.written and (obstacle := _obstacle_to_resume(session, find_stores())):
            report = report._replace(about=report.about._replace(resume=()))
            done = done._replace(notes=(*done.notes, obstacle))
        return report._replace(repair=done) if report.findings or options.output else report

    outcome = each_session(path, repair, selection.get(path) if selection else None)
    return outcome._replace(failure=refusals[0]) if refusals else outcome


def _with_last_use_renewed(plan: Plan) -> Plan:
    """If the client is about to delete the session for the date in it, add the edit that a resume would make."""
    editor = plan.analysis.editor
    if not isinstance(editor, RecordsLastUse) or not (edits := editor.renew_if_expiring()):
        return plan
    renewal = Fault("warning", edits[0].line, "", Fix(True, edits), rule="renewal")
    renewed = plan_repair(plan.analysis, [*plan.faults, renewal], lambda fault: fault is renewal)
    if not renewed.steps:
        return plan
    exceptions = [*plan.exceptions, edits[0].note]
    return replace(plan, analysis=renewed.analysis, faults=renewed.faults, exceptions=exceptions)


def _obstacle_to_resume(session: Session, stores: Sequence[Store]) -> str:
    """Why the client's usual command would not find the session; empty if it would."""
    summary, whereabouts = summary_for(session), Whereabouts(stores)
    if whereabouts.stores_holding(summary) and (note := whereabouts.note_on(summary)) and note.command:
        return note.message
    return warning_on_project(summary, whereabouts) if session.agent.home.lists_by_project else ""


def _write_copy(new: Session, output: str) -> store.Written:
    store.create(output, new.source)
    if _resume_command_for_copy(new, output):
        return store.Written(None, [])
    if new.agent.home.copy_writes_to_original():
        problem = "once resumed, this copy appends its turns to the original"
    else:
        problem = f"{new.agent.name} cannot be told to resume this copy"
    return store.Written(None, [f"{problem}; `rescue` makes a session of its own"])


def _resume_command_for_copy(session: Session, copy: str) -> list[str]:
    """Empty unless the command names the copy by its path. A command that gives the id would load the original."""
    home = session.agent.home
    command = home.resume_command(copy, session.id)
    return command if os.path.abspath(copy) in command and not home.copy_writes_to_original() else []


def _write_in_place(old: Session, file: OpenFile, new: Session, options: Options) -> store.Written:
    agent, home = old.agent, old.agent.home
    cleanup = registry.cleanup_for(agent.format)
    renewal = cleanup.mtime_if_expiring(old.path) if cleanup else None
    mtime = renewal.mtime if renewal else None
    summary = summary_of_sample(agent, Sample(old.path, new.source, agent.is_row))
    carry_over = agent.editor(old).append_only
    try:
        refuse_if_in_use(old, file, options.is_ending)
        idle_clients = idle_client_notes(old)
        with client_locked_out(old, old.path):
            backup, notes = store.replace(
                old.path, file, new.source, keep_backup=options.backup, carry_over=carry_over, modified=mtime
            )
    except DoctorError as error:
        raise DoctorError(f"{error}. `rescue` writes a new session even now") from error
    if renewal:
        notes.append(renewal.note)
    # A cleanup, or a client that still holds the old history, could yet undo the good of the repair.
    warnings = filter(None, [*home.notes(summary), cleanup.note(summary) if cleanup else None])
    return store.Written(backup, [*notes, *(note.message for note in warnings), *idle_clients])
