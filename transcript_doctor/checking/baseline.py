"""A baseline: known findings, which pass and must not vanish. The format is in docs/ci.md."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..catalog import schema_problem
from ..errors import DoctorError, reason
from ..storage import store
from ..storage.source import open_source
from ..system.paths import relative_path
from ..values import dig
from .config import Settings
from .results import FileReport, Finding, Report, Vanished

VERSION = 1


class Known(NamedTuple):
    """The parts of a finding that stay the same when lines move."""

    path: str  # relative to the baseline's folder, with forward slashes
    rule: str
    severity: str
    where: str  # the id of the session if it is in a database, and the id of the row if it has one


class Baseline:
    def __init__(self, path: str, must_exist: bool = True) -> None:
        self.path = path
        self.folder = os.path.dirname(os.path.realpath(path))
        self.known = _read(path) if must_exist or os.path.lexists(path) else Counter[Known]()

    def applied(self, report: Report, paths: Sequence[str], settings: Settings) -> Report:
        """The report without the known findings. Known findings that the scan did not meet are listed as vanished."""
        unmet = self._known_in_scope(report, paths, settings)
        files, passed = [], 0
        for file in report.files:
            new = []
            for finding in file.findings:
                key = self._key(file, finding)
                expected = min(unmet[key], finding.occurrences)
                if expected < finding.occurrences:
                    new.append(finding._replace(occurrences=finding.occurrences - expected))
                unmet[key] -= expected
                passed += expected
            files.append(file._replace(findings=tuple(new)))
        vanished = tuple(Vanished(self._path_of(key), key.rule, number) for key, number in unmet.items() if number)
        return report._replace(files=tuple(files), known=passed, vanished=vanished)

    def rewrite(self, report: Report, paths: Sequence[str], settings: Settings) -> int:
        """Record the report's findings, keep those of other files, and return how many the baseline now holds."""
        known = self.known - self._known_in_scope(report, paths, settings)
        for file in report.files:
            for finding in file.findings:
                known[self._key(file, finding)] += finding.occurrences
        entries = [json.dumps({**key._asdict(), "count": number}) for key, number in sorted(known.items())]
        text = f'{{"version": {VERSION}, "findings": [' + ",".join(f"\n  {entry}" for entry in entries) + "\n]}\n"
        try:
            store.put(self.path, text.encode())
        except OSError as error:
            raise DoctorError(f"{self.path}: {reason(error)}") from error
        return known.total()

    def sparing(self, settings: Settings) -> Settings:
        """Settings under which `repair` leaves the files that are broken on purpose."""
        return settings._replace(
            spared=frozenset(os.path.normpath(os.path.join(self.folder, key.path)) for key in self.known)
        )

    def _key(self, file: FileReport, finding: Finding) -> Known:
        path = relative_path(os.path.realpath(file.path), self.folder).replace(os.sep, "/")
        return Known(path, finding.rule, finding.severity, " ".join(filter(None, (file.session, finding.row))))

    def _path_of(self, key: Known) -> str:
        return relative_path(os.path.join(self.folder, key.path))

    def _known_in_scope(self, report: Report, paths: Sequence[str], settings: Settings) -> Counter[Known]:
        """The known findings that this run could have met. A pre-commit hook, for one, scans only the changed files."""
        named = {os.path.realpath(path) for path in (*paths, *(file.path for file in report.files))}
        failed = {os.path.realpath(failure.path) for failure in report.failures if os.path.isfile(failure.path)}

        def is_seen(key: Known) -> bool:
            path = Path(os.path.abspath(self._path_of(key)))
            is_named = str(path) not in failed and not named.isdisjoint(map(str, (path, *path.parents)))
            return is_named and not settings.excludes(str(path)) and settings.reports(key.rule, str(path))

        return Counter({key: number for key, number in self.known.items() if is_seen(key)})


def _read(path: str) -> Counter[Known]:
    try:
        with open_source(path) as source:
            document = json.loads(source.read(0, source.size).decode("utf-8-sig"))
    except (OSError, DoctorError) as error:
        raise DoctorError(f"{path}: {reason(error)}; --write-baseline makes a baseline") from error
    except (ValueError, RecursionError):
        document = None
    if type(version := dig(document, "version")) is int and version > VERSION:
        raise DoctorError(f"{path} has a format that only a later transcript-doctor reads")
    if problem := schema_problem("baseline", document):
        raise DoctorError(f"{path} is not a baseline: {problem if document else 'it is not a JSON object'}")
    return Counter({Known(*(each[key] for key in Known._fields)): each["count"] for each in document["findings"]})
