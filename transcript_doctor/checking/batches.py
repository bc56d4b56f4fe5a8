"""Scan small files a batch at a time, stage by stage.

Most of the code runs only once for each file, and has left the processor's caches by the time the next file needs it.
On a folder of small files it is faster to run each stage over a whole batch before the next stage begins.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from ..analysis.loss import Analysis
from ..collector import collector_paused
from ..core.session import Session
from ..lint.engine import diagnose
from ..sessions.open import origins_in, read_sessions
from ..storage.source import BLOCK, OpenFile, open_source
from .config import Settings
from .results import Outcome
from .scanning import describe, scan_file

_BATCH = 8  # The data of a larger batch would not fit those caches.
_MOST_ROWS = 20_000  # A batch stops at this many rows, since a small fork can inherit a large history.


def scan_files(settings: Settings, paths: list[str]) -> Iterator[Outcome]:
    """The outcome of each path, exactly as `scan_file` would give it."""
    for start in range(0, len(paths), _BATCH):
        batch, done = paths[start : start + _BATCH], {}
        # After any error, each file of the batch is scanned alone, so that the error is reported for the right file.
        with suppress(Exception), collector_paused():
            done = _scan_together(settings, dict(_small_logs(batch)))
        yield from (done.get(path) or scan_file(settings, path) for path in batch)


def _small_logs(paths: list[str]) -> Iterator[tuple[str, OpenFile]]:
    """The JSON files that fit in one block. Opening a file reads that block, so they stay readable once closed."""
    for path in paths:
        with open_source(path) as source:
            if source.size <= BLOCK and source.read(0, 1) == b"{":
                yield path, source


def _scan_together(settings: Settings, sources: dict[str, OpenFile]) -> dict[str, Outcome]:
    origins = {path: list(origins_in(path, source)) for path, source in sources.items()}
    outcomes: dict[str, Outcome] = {}
    sessions: list[Session] = []
    for path, found in origins.items():
        if sum(len(session.entries) for session in sessions) <= _MOST_ROWS:
            outcomes[path] = Outcome(path)
            sessions += read_sessions(found)
    analyses = [Analysis(session, settings.client) for session in sessions]
    for analysis in analyses:
        analysis.as_written  # noqa: B018  (This computes a cached property, as a stage of its own.)
    faults = [diagnose(analysis) for analysis in analyses]
    reports = [describe(analysis, found, settings) for analysis, found in zip(analyses, faults, strict=True)]
    return outcomes | {report.path: Outcome(report.path, (report,)) for report in reports}
