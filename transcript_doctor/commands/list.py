"""`list`: find sessions, and say how healthy each is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..adapter.home import Summary
from ..checking.config import Settings
from ..checking.results import Health
from ..checking.runs import Watcher, unwatched
from ..checking.scan_run import ScanRun
from ..errors import Failure
from ..sessions.find import Filter, find_sessions


class ListOptions(NamedTuple):
    wanted: Filter
    note: str | None = None
    only_damaged: bool = False
    limit: int | None = None
    use_cache: bool = True


class Listed(NamedTuple):
    summary: Summary
    health: Health


class SessionList(NamedTuple):
    found: list[Summary]  # every session that meets the conditions, newest first
    shown: list[Listed]  # those within the limit
    failures: list[Failure]


def list_sessions(
    places: Sequence[str], options: ListOptions, settings: Settings, watch: Watcher = unwatched
) -> SessionList:
    """Health costs a scan, so it is found only for the sessions that are shown, unless it decides which those are."""
    found, failures = find_sessions(places, options.wanted)
    if options.note:
        found = [summary for summary in found if any(note.id == options.note for note in summary.notes)]
    to_check = found if options.only_damaged else found[: options.limit]
    listed = _with_health(to_check, ScanRun(settings, None, watch), options.use_cache, failures)
    if options.only_damaged:
        listed = [each for each in listed if each.health == "damaged"]
        found = [each.summary for each in listed]
    return SessionList(found, listed[: options.limit], failures)


def _with_health(summaries: list[Summary], run: ScanRun, use_cache: bool, failures: list[Failure]) -> list[Listed]:
    """An unchecked session is never called healthy. It is damaged if its file failed, and otherwise has warnings."""
    existing = [summary for summary in summaries if not summary.is_deleted]
    keys: dict[str, set[str]] = {}
    for summary in existing:
        if summary.key is not None:
            keys.setdefault(summary.path, set()).add(summary.key)
    run = run._replace(selection={path: frozenset(each) for path, each in keys.items()})
    files = list(dict.fromkeys(summary.path for summary in existing))
    outcomes = list(run.cached(files) if use_cache else run.fresh(files))
    health = {(file.path, file.session): file.health for outcome in outcomes for file in outcome.files}
    failed = {outcome.path: Failure(outcome.path, outcome.failure) for outcome in outcomes if outcome.failure}
    failures += [failure for failure in failed.values() if failure not in failures]
    return [
        Listed(each, health.get((each.path, each.key), "damaged" if each.path in failed else "warnings"))
        for each in summaries
    ]
