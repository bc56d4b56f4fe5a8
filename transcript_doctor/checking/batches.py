"""Scan small files a batch at a time, stage by stage.

Most of the code runs only once for each file, and has left the processor's caches by the time the next file needs it.
On a folder of small files it is faster to run each stage over a whole batch before the next stage begins.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from typing import TypeVar

from ..analysis.loss import Analysis
from ..collector import collector_paused
from ..core.session import Session
from ..lint.engine import diagnose
from ..observations import Recording
from ..sessions.open import origins_in, read_sessions
from ..storage.source import BLOCK, OpenFile, open_source
from .config import Settings
from .results import Outcome
from .runs import Selection
from .scanning import describe, scan_file

T = TypeVar("T")
Result = TypeVar("Result")
Recordings = dict[str, Recording]  # by path; empty if the outcomes are not meant for the cache

_BATCH = 32  # A larger batch is no faster, and holds more in memory.
_MOST_ROWS = 20_000  # A batch stops at this many rows, since a small fork can inherit a large history.
_UNRECORDED = nullcontext()


def scan_files(
    settings: Settings, paths: list[str], selection: Selection | None = None, is_recorded: bool = False
) -> Iterator[Outcome]:
    """The outcome of each path, exactly as `scan_file` would give it. With `is_recorded`, each has its recording."""
    for start in range(0, len(paths), _BATCH):
        batch, done = paths[start : start + _BATCH], {}
        recordings: Recordings = {path: Recording() for path in batch} if is_recorded else {}
        # After any error, each file of the batch is scanned alone, so that the error is reported for the right file.
        with suppress(Exception), collector_paused():
            done = _scan_together(settings, batch, recordings)
        for path in batch:
            with recordings.get(path, _UNRECORDED) as recording:
                outcome = done.get(path) or scan_file(settings, path, selection.get(path) if selection else None)
            yield outcome._replace(recording=recording) if recording else outcome


def _scan_together(settings: Settings, paths: list[str], recordings: Recordings) -> dict[str, Outcome]:
    def stage(work: Callable[[T], Result], items: dict[str, T]) -> dict[str, Result]:
        if not recordings:
            return {path: work(item) for path, item in items.items()}
        results = {}
        for path, item in items.items():
            with recordings[path]:
                results[path] = work(item)
        return results

    sources = stage(_small_log, {path: path for path in paths})
    small = {path: (path, source) for path, source in sources.items() if source}
    origins = stage(lambda file: list(origins_in(*file)), small)
    outcomes: dict[str, Outcome] = {}
    sessions: dict[str, Session] = {}
    rows = 0
    for path, found in origins.items():
        if rows > _MOST_ROWS:
            break
        with recordings.get(path, _UNRECORDED):
            for session in read_sessions(found):
                sessions[path] = session
                rows += len(session.entries)
        if path not in sessions:
            outcomes[path] = Outcome(path)
    analyses = stage(lambda session: Analysis(session, settings.client), sessions)
    stage(lambda analysis: analysis.as_written, analyses)  # This computes a cached property, as a stage of its own.
    diagnosed = stage(lambda analysis: (analysis, diagnose(analysis)), analyses)
    reports = stage(lambda diagnosis: describe(*diagnosis, settings), diagnosed)
    return outcomes | {path: Outcome(path, (report,)) for path, report in reports.items()}


def _small_log(path: str) -> OpenFile | None:
    """The file, if it is JSON and fits in one block. Opening it reads that block, so it stays readable once closed."""
    with open_source(path) as source:
        return source if source.size <= BLOCK and source.read(0, 1) == b"{" else None
