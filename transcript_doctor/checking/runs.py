"""What a scan and a repair of many paths share: the baseline, and one report from the outcome of each file."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ..errors import Failure
from ..sessions.unchecked import why_no_session
from ..storage.packing import unpacked_name
from .config import Settings
from .results import Outcome, Report

if TYPE_CHECKING:
    from .baseline import Baseline

# A watcher is given the outcomes as they finish, and all the paths. It passes the outcomes on, and may show progress.
Watcher = Callable[[Iterator[Outcome], list[str]], Iterable[Outcome]]
# For some databases, by path, the keys of the only sessions to scan. Any other file is scanned whole.
Selection = Mapping[str, frozenset[str]]


def selection_of(keys_by_path: Mapping[str, Iterable[str | None]]) -> Selection:
    """A session in a file of its own has no key, and needs no selection."""
    keys = {path: frozenset(filter(None, each)) for path, each in keys_by_path.items()}
    return {path: each for path, each in keys.items() if each}


def unwatched(outcomes: Iterator[Outcome], _: list[str]) -> Iterable[Outcome]:
    return outcomes


def baseline_of(settings: Settings) -> Baseline | None:
    if not settings.baseline:
        return None
    from .baseline import Baseline

    return Baseline(settings.baseline)


def collect_report(
    paths: Sequence[str], files: list[str], failures: list[Failure], outcomes: Iterable[Outcome], settings: Settings
) -> Report:
    """One report in the order of `files`, which were found at the `paths` that the user gave."""
    by_path = {outcome.path: outcome for outcome in outcomes}
    ordered = [by_path[path] for path in files if path in by_path]
    reports = tuple(report for outcome in ordered for report in outcome.files)
    failures += [Failure(outcome.path, outcome.failure) for outcome in ordered if outcome.failure]
    if not reports and not failures:
        failures += [Failure(path, "no transcript found in this folder") for path in paths if os.path.isdir(path)]
    others = [outcome.path for outcome in ordered if not (outcome.files or outcome.failure)]
    named = set() if settings.skip_others else _named_among(others, paths)
    failures += [Failure(path, f"not checked: {why_no_session(path)}") for path in others if path in named]
    # Ordinary JSON is everywhere, so it is not even counted.
    skipped = sum(path not in named and not unpacked_name(path).endswith(".json") for path in others)
    return Report(reports, tuple(failures), skipped, settings.strict)


def _named_among(files: list[str], paths: Sequence[str]) -> set[str]:
    """The files that are among the paths, even if a folder or a link led to them first under another name."""
    named = {os.path.realpath(path) for path in paths if os.path.isfile(path)} if files else set()
    return {file for file in files if os.path.realpath(file) in named} if named else set()
