"""What `scan`, `repair` and `undo` share: their options, their paths and how they end."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import click

from ..checking import config
from ..checking.results import Report
from ..errors import DoctorError
from ..patterns import lazy_pattern
from ..report.escape import path_text, plain
from ..report.names import Ids
from ..report.text import TextReport
from ..sessions import discover
from ..sessions.stores import places_searched, unreadable_settings
from .help import AUTOMATION, RULES, GroupedOption
from .options import (
    CLIENT_HELP,
    PATH,
    Callback,
    complete_rule,
    complete_session,
    split_rules,
)
from .program import DAMAGED, HEALTHY, NOT_DONE, list_failures

_ID = lazy_pattern(r"[0-9a-fA-F-]{4,}")
_MOST_NAMED = 4  # A store with more folders than this, such as one for each session, is named as a whole.
_FORMATS = ("text", "json", "sarif", "github")
_FORMATS_HELP = "The report's format: text, json, sarif or github."
PATHS_HELP = "A PATH is a file, a folder, or a session id or its first characters."


def scan_options(command: Callback) -> Callback:
    """Add the paths and the options that `scan` and `repair` both take."""
    for_rules = partial(click.option, cls=GroupedOption, heading=RULES)
    for_scripts = partial(click.option, cls=GroupedOption, heading=AUTOMATION)
    rule_ids: dict[str, Any] = {
        "metavar": "RULE",
        "multiple": True,
        "callback": split_rules,
        "shell_complete": complete_rule,
    }
    options = [
        click.argument("paths", metavar="[PATH]...", nargs=-1, type=PATH, shell_complete=complete_session),
        for_rules("--strict/--no-strict", default=None, help="Count warnings as errors."),
        for_rules("--select", help="Check only this rule. May be repeated.", **rule_ids),
        for_rules("--ignore", help="Leave out this rule. May be repeated.", **rule_ids),
        for_rules("--client", metavar="VERSION", help=CLIENT_HELP),
        for_rules(
            "--config", "config_file", metavar="FILE", type=PATH, help="Read this file instead of pyproject.toml."
        ),
        for_scripts("--format", metavar="FORMAT", type=click.Choice(_FORMATS), default="text", help=_FORMATS_HELP),
        for_scripts(
            "--jobs", metavar="N", type=click.IntRange(min=1), help="Use N processes. Default: up to one per core."
        ),
        for_scripts("--skip-others", is_flag=True, help="Skip named files that are not transcripts."),
        for_scripts(
            "--baseline", metavar="FILE", type=PATH, help="Accept the findings listed there; fail if one is gone."
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


class Job:
    """One run of `scan` or `repair`: the settings and paths from its arguments, and the report at its end."""

    def __init__(
        self,
        paths: Sequence[str],
        format: str,
        strict: bool | None,
        select: list[str],
        ignore: list[str],
        client: str | None,
        jobs: int | None,
        config_file: str | None,
        skip_others: bool,
        baseline: str | None,
        reads_stdin: bool = False,
    ) -> None:
        self.stdin = sys.stdin.buffer if reads_stdin and sys.stdin and discover.STANDARD_INPUT in paths else None
        if discover.STANDARD_INPUT in paths and not (self.stdin or os.path.lexists(discover.STANDARD_INPUT)):
            problem = "standard input is closed" if reads_stdin else "standard input cannot be edited in place"
            raise DoctorError(f"{problem}; save the transcript in a file, and name that file")
        self.settings = config.load(config_file).with_flags(select, ignore, strict, client)
        may_skip = skip_others or not paths  # A default store may be a database that has no session yet.
        self.settings = self.settings._replace(baseline=baseline or self.settings.baseline, skip_others=may_skip)
        self.typed_paths, self.format, self.jobs = paths, format, jobs
        self.paths, self.ids = resolve_ids(paths) if paths else (_default_paths(), {})
        self.unknown_ids = {path for path in self.paths if _ID.fullmatch(path) and not os.path.lexists(path)}
        self.flags = as_flags(
            {
                "--strict": strict is True,
                "--no-strict": strict is False,
                "--client": client,
                "--config": config_file,
                "--skip-others": skip_others,
                "--baseline": baseline,
                "--select": ",".join(select),
                "--ignore": ",".join(ignore),
            }
        )

    def narrowed(self, report: Report) -> Report:
        """Fit the report to the session ids that were named: drop a database's other sessions, and name unknown ids."""
        files = (file for file in report.files if file.session in self.ids.get(file.path, [file.session]))
        failures = (
            each._replace(message="no such file, and no session has that id") if each.path in self.unknown_ids else each
            for each in report.failures
        )
        return report._replace(files=tuple(files), failures=tuple(failures))

    def finish(self, report: Report, as_text: Callable[[TextReport], None]) -> int:
        """Print the report, and return the exit code."""
        report = self.narrowed(report)
        if self.format == "text":
            as_text(TextReport(report, self.typed_paths, self.flags, self.settings, self.ids, bool(self.stdin)))
        else:
            _write_for_machines(report, self.format)
        list_failures(report.failures)
        if self.unknown_ids:
            click.echo("\n".join(map(plain, places_searched())), err=True)
        return NOT_DONE if report.failures else HEALTHY if report.ok else DAMAGED


def as_flags(values: dict[str, str | bool | None]) -> list[str]:
    """The options that are set, as words for a command that we suggest."""
    return [
        word for name, value in values.items() if value for word in ([name, value] if value is not True else [name])
    ]


def resolve_ids(names: Sequence[str]) -> tuple[list[str], Ids]:
    """Replace session ids by paths. Also return the short ids of the sessions in files that were named only by id."""
    if all(map(os.path.lexists, names)):
        return list(names), {}
    from ..sessions.resolve import Resolver

    resolver, paths = Resolver(), []
    ids: dict[str, dict[str | None, str]] = {}
    for name in names:
        if target := None if name == discover.STANDARD_INPUT or os.path.lexists(name) else resolver.by_id(name):
            if target.deleted:
                raise DoctorError(f"the file of session {name} is gone; `export {name}` gives what is left of it")
            ids.setdefault(target.path, {})[target.key] = target.id
        paths.append(target.path if target else name)
    return paths, {path: each for path, each in ids.items() if path not in names}


def _default_paths() -> list[str]:
    if not (paths := discover.default_paths()):
        raise DoctorError("there is no ~/.sessions and no agent's session folder here; name a PATH", *places_searched())
    for store in discover.checked_stores():
        found = store.paths()
        for path in found if len(found) <= _MOST_NAMED else [store.path]:
            click.echo(f"Using {path_text(path)}", err=True)
    list_failures(unreadable_settings())
    return paths


def _write_for_machines(report: Report, format: str) -> None:
    from ..report import ci, documents

    if format == "github":
        sys.stdout.buffer.writelines(f"{line}\n".encode() for line in ci.github(report))
    else:
        documents.write_document(documents.report_document(report) if format == "json" else ci.sarif(report))
