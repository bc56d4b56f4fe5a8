"""What `scan`, `repair` and `undo` share: their options, their paths and how they end."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Sequence

import click

from ..checking import config
from ..checking.results import Report
from ..errors import DoctorError
from ..report.escape import path_text, plain
from ..report.text import TextReport
from ..sessions import discover
from ..sessions.stores import places_searched, unreadable_settings
from .options import (
    PATH,
    Callback,
    client_option,
    complete_session,
    format_option,
    rules_option,
)
from .program import DAMAGED, HEALTHY, NOT_DONE, list_failures

_ID = re.compile(r"[0-9a-fA-F-]{4,}")
_MOST_NAMED = 4  # A store with more folders than this, such as one for each session, is named as a whole.
PATHS_HELP = "A PATH is a file, a folder, or a session id or its first characters."


def scan_options(command: Callback) -> Callback:
    options = [
        click.argument("paths", metavar="[PATH]...", nargs=-1, type=PATH, shell_complete=complete_session),
        format_option("text", "json", "sarif", "github", help="The format of the report."),
        click.option("--strict/--no-strict", default=None, help="Count warnings as errors."),
        rules_option("--select", "Check only this rule. May be repeated."),
        rules_option("--ignore", "Leave out this rule. May be repeated."),
        client_option,
        click.option(
            "--jobs", metavar="N", type=click.IntRange(min=1), help="Use N processes. Default: up to one per core."
        ),
        click.option(
            "--config", "config_file", metavar="FILE", type=PATH, help="Read settings here, not in pyproject.toml."
        ),
        click.option("--skip-others", is_flag=True, help="Skip named files that are not transcripts."),
        click.option(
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
        self.settings = self.settings._replace(baseline=baseline or self.settings.baseline, skip_others=skip_others)
        self.typed_paths, self.format, self.jobs = paths, format, jobs
        self.paths, self.keys = resolve_ids(paths) if paths else (_default_paths(), {})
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
        files = (file for file in report.files if file.session in self.keys.get(file.path, [file.session]))
        failures = (
            each._replace(message="no such file, and no session has that id") if each.path in self.unknown_ids else each
            for each in report.failures
        )
        return report._replace(files=tuple(files), failures=tuple(failures))

    def finish(self, report: Report, as_text: Callable[[TextReport], None]) -> int:
        """Print the report, and return the exit code."""
        report = self.narrowed(report)
        if self.format == "text":
            as_text(TextReport(report, self.typed_paths, self.flags, self.settings, bool(self.stdin)))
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


def resolve_ids(names: Sequence[str]) -> tuple[list[str], dict[str, list[str | None]]]:
    """Replace session ids by paths. Also return, for each file that was named only by id, its sessions' keys."""
    if all(map(os.path.lexists, names)):
        return list(names), {}
    from ..sessions.resolve import Resolver

    resolver, paths = Resolver(), []
    keys: dict[str, list[str | None]] = {}
    for name in names:
        if target := None if name == discover.STANDARD_INPUT or os.path.lexists(name) else resolver.by_id(name):
            if target.deleted:
                raise DoctorError(f"the file of session {name} is gone; `export {name}` gives what is left of it")
            keys.setdefault(target.path, []).append(target.key)
        paths.append(target.path if target else name)
    return paths, {path: each for path, each in keys.items() if path not in names}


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
