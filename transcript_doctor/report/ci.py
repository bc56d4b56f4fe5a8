"""Reports for CI: SARIF 2.1.0 and GitHub's workflow commands. Neither quotes any conversation."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from .. import catalog
from ..checking.results import FileReport, Finding, Report
from ..values import Record
from ..words import count
from .documents import tool_version
from .escape import plain, readable, relative

MAX_RESULTS = 24_000  # GitHub refuses a run with more than 25,000


def _standing(report: Report) -> Iterator[tuple[FileReport, Finding, str, str]]:
    """Each finding that holds for the file on disk, with its level and its message."""
    for file in report.files:
        if file.repair and file.repair.written:
            file = file._replace(path=file.repair.written)
        for finding in file.standing:
            where = "" if file.session is None else f"session {plain(file.session)}, {finding.place}: "
            more = f" (and {finding.occurrences - 1:,} more like it)" if finding.occurrences > 1 else ""
            fix = f" [{finding.fix} fix]" if finding.fix else ""
            yield file, finding, "error" if report.strict else finding.severity, where + finding.message + more + fix


def github(report: Report) -> Iterator[str]:
    for file, finding, level, message in _standing(report):
        line = "" if file.session is not None else f",line={finding.line}"
        yield f"::{level} file={_property(file.path)}{line},title={finding.rule}::{_data(message)}"
    for path, message in (*report.failures, *((each.path, each.message) for each in report.vanished)):
        yield f"::error file={_property(path)},title=transcript-doctor::{_data(message)}"


def _data(text: str) -> str:
    return plain(readable(text).replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _property(path: str) -> str:
    return _data(relative(path)).replace(":", "%3A").replace(",", "%2C")


def sarif(report: Report) -> Record:
    ids = catalog.rule_ids()
    results: list[Record] = [
        {
            "ruleId": finding.rule,
            "ruleIndex": ids.index(finding.rule),
            "level": level,
            "message": _message(message),
            "locations": [_location(file, finding.line)],
            "relatedLocations": [
                {"id": number, **_location(file, place.line), "message": _message(place.label)}
                for number, place in enumerate(finding.related)
            ],
        }
        for file, finding, level, message in _standing(report)
    ]
    results += [
        {"ruleId": each.rule, "level": "error", "message": _message(each.message), "locations": [_at(each.path, 1)]}
        for each in report.vanished
    ]
    notifications: list[Record] = [
        {"level": "error", "message": _message(message), "locations": [{"physicalLocation": _artifact(path)}]}
        for path, message in report.failures
    ]
    if (surplus := len(results) - MAX_RESULTS) > 0:
        results = sorted(results, key=lambda result: result["level"] != "error")[:MAX_RESULTS]
        left_out = f"{count(surplus, 'more result')} left out, warnings first; --format json has all"
        notifications.append({"level": "warning", "message": _message(left_out)})
    run = {
        "tool": {
            "driver": {"name": "transcript-doctor", "version": tool_version(), "rules": [_rule(id) for id in ids]}
        },
        "invocations": [{"executionSuccessful": not report.failures, "toolExecutionNotifications": notifications}],
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _rule(id: str) -> Record:
    rule = catalog.page(id)
    return {
        "id": id,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": " ".join(rule.text.split("\n\n")[1].split())[:1000]},
        "help": {"text": rule.text, "markdown": rule.text},
        "defaultConfiguration": {"level": rule.severity},
    }


def _message(text: str) -> Record:
    """In SARIF, brackets make links and braces make placeholders."""
    escapes = {"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}
    return {"text": readable(text).translate(str.maketrans(escapes))}


def _artifact(path: str) -> Record:
    name = relative(path)
    return {"artifactLocation": {"uri": Path(name).as_uri() if os.path.isabs(name) else quote(os.fsencode(name))}}


def _location(file: FileReport, line: int) -> Record:
    """A database has no lines, but GitHub shows no result without one."""
    return _at(file.path, 1 if file.session is not None else max(line, 1))


def _at(path: str, line: int) -> Record:
    return {"physicalLocation": {**_artifact(path), "region": {"startLine": line}}}
