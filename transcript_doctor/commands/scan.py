"""`scan`: check files and folders."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ..checking import workers
from ..checking.batches import scan_files
from ..checking.config import Settings
from ..checking.results import Report
from ..checking.runs import Watcher, baseline_of, collect_report, unwatched
from ..sessions import discover


def scan(paths: Sequence[str], settings: Settings, jobs: int | None = 1, watch: Watcher = unwatched) -> Report:
    baseline = baseline_of(settings)
    files, failures = discover.find(paths, settings.excludes)
    outcomes = workers.run(partial(scan_files, settings), files, jobs or workers.worthwhile_jobs(files))
    report = collect_report(paths, files, failures, watch(outcomes, files), settings)
    return baseline.applied(report, paths, settings) if baseline else report
