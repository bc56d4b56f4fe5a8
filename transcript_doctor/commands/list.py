"""`list`: find sessions, and say how healthy each is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..adapter.home import Summary
from ..analysis.loss import Analysis
from ..checking.config import Settings
from ..checking.failure_notes import REQUEST_FAILED, failure_notes
from ..checking.history_notes import COMPACTED, OTHER_BRANCH, history_notes
from ..checking.results import Health
from ..checking.runs import Watcher, unwatched
from ..checking.scan_run import ScanRun
from ..errors import Failure, reason
from ..sessions.find import Filter, find_sessions
from ..sessions.resolve import Target, open_session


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
    found: list[Summary]  # all that meet the conditions, newest first; those past the limit may be mere outlines
    shown: list[Listed]  # those within the limit
    failures: list[Failure]


def list_sessions(
    places: Sequence[str], options: ListOptions, settings: Settings, watch: Watcher = unwatched
) -> SessionList:
    """Health costs a scan, so it is found only for the sessions that are shown, unless it decides which those are."""
    shows_the_newest = not (options.note or options.only_damaged)
    outline_after = options.limit if options.use_cache and shows_the_newest else None
    found, failures = find_sessions(places, options.wanted, outline_after)
    if options.note in (COMPACTED, OTHER_BRANCH, REQUEST_FAILED):
        found = [_with_history_notes(summary, settings, failures) for summary in found]
    if options.note:
        found = [summary for summary in found if any(note.id == options.note for note in summary.notes)]
    to_check = found if options.only_damaged else found[: options.limit]
    listed = _with_health(to_check, ScanRun(settings, None, watch), options.use_cache, failures)
    if options.only_damaged:
        listed = [each for each in listed if each.health == "damaged"]
        found = [each.summary for each in listed]
    return SessionList(found, listed[: options.limit], failures)


def _with_history_notes(summary: Summary, settings: Settings, failures: list[Failure]) -> Summary:
    """Add the notes that `show` finds by reading the whole session."""
    if summary.is_deleted:
        return summary
    try:
        with open_session(Target(summary.path, summary.key), any_encoding=True) as session:
            analysis = Analysis(session, settings.client)
            added = [*history_notes(analysis).notes, *failure_notes(analysis, settings)]
    except Exception as error:
        failures.append(Failure(summary.path, reason(error).removeprefix(f"{summary.path}: ")))
        return summary
    return summary._replace(notes=list({note.id: note for note in (*summary.notes, *added)}.values()))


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
