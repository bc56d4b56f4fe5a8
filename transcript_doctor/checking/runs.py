"""What a scan and a repair of many paths share: the baseline, and one report from the outcome of each file."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from ..errors import Failure
from .config import Settings
from .results import Outcome, Report

if TYPE_CHECKING:
    from .baseline import Baseline

# Passes outcomes through as they finish, given the paths.
Watcher = Callable[[Iterator[Outcome], list[str]], Iterable[Outcome]]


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
    by_path = {outcome.path: outcome for outcome in outcomes}
    ordered = [by_path[path] for path in files if path in by_path]
    reports = tuple(report for outcome in ordered for report in outcome.files)
    failures += [Failure(outcome.path, outcome.failure) for outcome in ordered if outcome.failure]
    if not reports and not failures:
        failures += [Failure(path, "no transcript found in this folder") for path in paths if os.path.isdir(path)]
    # Ordinary JSON is everywhere, so it is passed over without a word.
    skipped = sum(not (each.files or each.failure or each.path.endswith(".json")) for each in ordered)
    return Report(reports, tuple(failures), skipped, settings.strict)
