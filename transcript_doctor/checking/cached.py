"""Keep the outcome of a scan in the cache, without its quotations, and take it out again."""

from __future__ import annotations

from typing import Any

from ..sessions.cache import Cache
from .config import Settings
from .results import FileReport, Finding, Outcome, Related


def cache_for(settings: Settings) -> Cache:
    """The options leave out those that apply only to the finished report, and have the same order in every run."""
    per_path = {glob: sorted(rules) for glob, rules in (settings.per_path_ignores or {}).items()}
    return Cache(settings._replace(per_path_ignores=per_path, baseline=None, skip_others=False))


def remember(cache: Cache, outcome: Outcome, keys: frozenset[str] | None) -> None:
    """`keys` are those of the sessions that were scanned, or None if the whole file was."""
    if outcome.recording and not outcome.failure:
        reports = [_storable(file) for file in outcome.files]
        cache.put(outcome.path, {"keys": keys and sorted(keys), "reports": reports}, outcome.recording)


def recall(cache: Cache, path: str, keys: frozenset[str] | None) -> Outcome | None:
    """The stored outcome, if it still holds and covers the sessions with these keys, or without keys the whole file."""
    stored = cache.get(path)
    if not stored or not (stored["keys"] is None or (keys and keys.issubset(stored["keys"]))):
        return None
    return Outcome(path, tuple(_report(path, fields) for fields in stored["reports"]))


def _storable(file: FileReport) -> dict[str, Any]:
    fields = {name: value for name, value in file._asdict().items() if name not in ("path", "about", "repair")}
    return fields | {"findings": [_without_quotations(finding)._asdict() for finding in file.findings]}


def _without_quotations(finding: Finding) -> Finding:
    return finding._replace(quote="", related=tuple(place._replace(preview="") for place in finding.related))


def _report(path: str, fields: dict[str, Any]) -> FileReport:
    return FileReport(path, **_with_tuples(fields))._replace(findings=tuple(map(_finding, fields["findings"])))


def _finding(fields: dict[str, Any]) -> Finding:
    return Finding(**_with_tuples(fields))._replace(related=tuple(Related(*place) for place in fields["related"]))


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}
