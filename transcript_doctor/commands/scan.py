"""`scan`: check files and folders."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import IO

from ..checking.config import Settings
from ..checking.results import Outcome, Report
from ..checking.runs import Selection, Watcher, baseline_of, collect_report, unwatched
from ..checking.scan_run import ScanRun
from ..sessions import discover
from ..sessions.discover import STANDARD_INPUT

MAX_WARNED = 5  # The text report describes no more transcripts than this that have only warnings.


def scan(
    paths: Sequence[str],
    settings: Settings,
    jobs: int | None = 1,
    watch: Watcher = unwatched,
    use_cache: bool = False,
    needs_text: bool = True,
    stdin: IO[bytes] | None = None,
    selection: Selection | None = None,
) -> Report:
    """The cache holds no text, so with `needs_text` the transcripts that the text report describes are read again.

    If `stdin` is given, the path `-` stands for it. Of a database in `selection`, only those sessions are read.
    """
    baseline = baseline_of(settings)
    files, failures = discover.find(
        [path for path in paths if not (stdin and path == STANDARD_INPUT)], settings.excludes
    )
    run = ScanRun(settings, jobs, watch, selection)
    to_read_again = partial(_described, settings) if needs_text else None
    outcomes = run.cached(files, to_read_again) if use_cache else run.fresh(files)
    if stdin:
        from ..checking.streams import scan_stream  # A scan of files is spared the import.

        files, outcomes = [STANDARD_INPUT, *files], [scan_stream(settings, stdin, STANDARD_INPUT), *outcomes]
    report = collect_report(paths, files, failures, outcomes, settings)
    return baseline.applied(report, paths, settings) if baseline else report


def _described(settings: Settings, outcomes: Iterable[Outcome]) -> set[str]:
    """The paths of the transcripts that the text report may describe."""
    found = [file for outcome in outcomes for file in outcome.files if file.findings]
    warned = [file for file in found if file.health == "warnings"]
    # With `strict`, a warning is damage. With a baseline, it is not yet known which findings will be left.
    left_out = [] if settings.strict or settings.baseline else warned[MAX_WARNED:]
    undescribed = {(file.path, file.session) for file in left_out}
    return {file.path for file in found if (file.path, file.session) not in undescribed}
