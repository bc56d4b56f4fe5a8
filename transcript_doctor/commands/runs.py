"""A scan or a repair over many paths."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ..errors import DoctorError
from ..storage import backups
from . import discover, workers
from .batches import scan_files
from .config import Settings
from .results import Failure, Outcome, Report

if TYPE_CHECKING:
    from .baseline import Baseline
    from .repairing import Options

# Passes outcomes through as they finish, given the paths.
Watcher = Callable[[Iterator[Outcome], list[str]], Iterable[Outcome]]


def _unwatched(outcomes: Iterator[Outcome], _: list[str]) -> Iterable[Outcome]:
    return outcomes


def scan(paths: Sequence[str], settings: Settings, jobs: int | None = 1, watch: Watcher = _unwatched) -> Report:
    baseline = _baseline(settings)
    files, failures = discover.find(paths, settings.excludes)
    outcomes = workers.run(partial(scan_files, settings), files, jobs or workers.worthwhile_jobs(files))
    report = _report(paths, files, failures, watch(outcomes, files), settings)
    return baseline.applied(report, paths, settings) if baseline else report


def repair(
    paths: Sequence[str], settings: Settings, options: Options, jobs: int | None = 1, watch: Watcher = _unwatched
) -> Report:
    from .repairing import repair_file

    is_targeted = options.tip is not None or options.output is not None
    if is_targeted and (len(paths) != 1 or os.path.isdir(paths[0])):
        raise DoctorError("--tip and --output need exactly one file")
    if options.output is not None and os.path.lexists(options.output):
        raise DoctorError(f"{options.output} already exists; --output never overwrites a file")
    files, failures = discover.find(paths, settings.excludes)
    settings = baseline.sparing(settings) if (baseline := _baseline(settings)) else settings
    mend = partial(repair_file, settings, options)
    jobs = jobs or workers.worthwhile_jobs(files)
    if jobs == 1 or is_targeted:
        outcomes: Iterator[Outcome] = map(mend, files)
    else:  # workers only find the damaged files; all writing is done here, where Ctrl-C is handled
        scanned = workers.run(partial(scan_files, settings), files, jobs)
        outcomes = (mend(each.path) if any(file.findings for file in each.files) else each for each in scanned)
    with backups.listing_each_folder_once():
        report = _report(paths, files, failures, watch(outcomes, files), settings)
    if is_targeted and not (report.files or report.failures):
        return report._replace(failures=(Failure(paths[0], "not a transcript"),))
    return report


def _baseline(settings: Settings) -> Baseline | None:
    if not settings.baseline:
        return None
    from .baseline import Baseline

    return Baseline(settings.baseline)


def _report(
    paths: Sequence[str], files: list[str], failures: list[Failure], outcomes: Iterable[Outcome], settings: Settings
) -> Report:
    by_path = {outcome.path: outcome for outcome in outcomes}
    ordered = [by_path[path] for path in files if path in by_path]
    reports = tuple(report for outcome in ordered for report in outcome.files)
    failures += [Failure(outcome.path, outcome.failure) for outcome in ordered if outcome.failure]
    if not reports and not failures:
        failures += [Failure(path, "no transcript found in this folder") for path in paths if os.path.isdir(path)]
    # Ordinary JSON is everywhere, so it is passed over without a word.
    skipped = sum(not (each.files or each.failure or each.path.endswith(".json")) for each in ordered)
    return Report(reports, tuple(failures), skipped, settings.strict)
