"""`scan`, `repair`, `undo` and `explain`: the commands that go by files and rules."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import click

from ..commands import config, discover, runs
from ..commands.results import Failure, FileReport, Outcome, Report
from ..errors import DoctorError, reason
from ..report.escape import path_text, plain
from ..report.terminal import with_progress
from ..report.text import TextReport
from ..storage import backups
from ..words import count, shortened
from .options import (
    PATH,
    Callback,
    client_option,
    complete_rule,
    complete_session,
    examples,
    format_option,
    rules_option,
)
from .program import DAMAGED, HEALTHY, NOT_DONE, Verb, list_failures

_ID = re.compile(r"[0-9a-fA-F-]{4,}")
_PATHS = "A PATH is a file, a folder, a session id or the beginning of one."


def _scan_options(command: Callback) -> Callback:
    options = [
        click.argument("paths", metavar="[PATH]...", nargs=-1, type=PATH, shell_complete=complete_session),
        format_option("text", "json", "sarif", "github", help="How to report."),
        click.option("--strict/--no-strict", default=None, help="Count warnings as errors."),
        rules_option("--select", "Only this rule. May be repeated."),
        rules_option("--ignore", "Not this rule. May be repeated."),
        client_option,
        click.option(
            "--jobs", metavar="N", type=click.IntRange(min=1), help="Processes. Default: one a core, for large jobs."
        ),
        click.option(
            "--config", "config_file", metavar="FILE", type=PATH, help="Settings. Default: the nearest pyproject.toml."
        ),
        click.option("--baseline", metavar="FILE", type=PATH, help="Known findings, which pass and must stay."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


class _Job:
    """What `scan` and `repair` share."""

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
        baseline: str | None,
    ) -> None:
        self.settings = config.load(config_file).with_flags(select, ignore, strict, client)
        self.settings = self.settings._replace(baseline=baseline or self.settings.baseline)
        self.typed_paths, self.format, self.jobs = paths, format, jobs
        self.paths, self.keys = _resolve_ids(paths) if paths else (_default_paths(), {})
        self.unknown_ids = {path for path in self.paths if _ID.fullmatch(path) and not os.path.lexists(path)}
        self.flags = _flags(
            {
                "--strict": strict is True,
                "--no-strict": strict is False,
                "--client": client,
                "--config": config_file,
                "--baseline": baseline,
                "--select": ",".join(select),
                "--ignore": ",".join(ignore),
            }
        )

    def narrowed(self, report: Report) -> Report:
        """In terms of the ids that were named: of a database, only those sessions."""
        files = (file for file in report.files if file.session in self.keys.get(file.path, [file.session]))
        failures = (
            each._replace(message="no such file, and no session has that id") if each.path in self.unknown_ids else each
            for each in report.failures
        )
        return report._replace(files=tuple(files), failures=tuple(failures))

    def finish(self, report: Report, as_text: Callable[[TextReport], None]) -> int:
        report = self.narrowed(report)
        if self.format == "text":
            as_text(TextReport(report, self.typed_paths, self.flags))
        else:
            _write_for_machines(report, self.format)
        list_failures(report.failures)
        return NOT_DONE if report.failures else HEALTHY if report.ok else DAMAGED


def _flags(values: dict[str, str | bool | None]) -> list[str]:
    """Options as they would be typed again."""
    return [
        word for name, value in values.items() if value for word in ([name, value] if value is not True else [name])
    ]


def _resolve_ids(names: Sequence[str]) -> tuple[list[str], dict[str, list[str | None]]]:
    """The paths, and for each file that was named by id, its sessions."""
    if all(map(os.path.lexists, names)):
        return list(names), {}
    from ..commands.finding import Resolver

    resolver, paths = Resolver(), []
    keys: dict[str, list[str | None]] = {}
    for name in names:
        if target := None if os.path.lexists(name) else resolver.by_id(name):
            if target.deleted:
                raise DoctorError(f"the file of session {name} is gone; `export {name}` gives what is left of it")
            keys.setdefault(target.path, []).append(target.key)
        paths.append(target.path if target else name)
    return paths, {path: each for path, each in keys.items() if path not in names}


def _default_paths() -> list[str]:
    if not (paths := discover.default_paths()):
        raise DoctorError("there is no ~/.sessions and no agent's session folder here; name a PATH")
    for path in paths:
        click.echo(f"Using {path_text(path)}", err=True)
    return paths


def _write_for_machines(report: Report, format: str) -> None:
    from ..report import ci, documents

    if format == "github":
        sys.stdout.buffer.writelines(f"{line}\n".encode() for line in ci.github(report))
    else:
        documents.write_document(documents.report_document(report) if format == "json" else ci.sarif(report))


@click.command(
    cls=Verb,
    help=f"Report what each transcript loses on resume, and why.\n\n{_PATHS} With none, the agents' own folders.",
    epilog=examples("scan", "scan 0b0e6e1c", "scan tests/fixtures --strict --format github"),
)
@_scan_options
@click.option("--write-baseline", metavar="FILE", type=PATH, help="Record today's findings there, and exit 0.")
def scan(write_baseline: str | None, **options: Any) -> int:
    job = _Job(**options)
    if write_baseline:
        return _write_baseline(job, write_baseline)
    return job.finish(runs.scan(job.paths, job.settings, job.jobs, with_progress), TextReport.scan)


def _write_baseline(job: _Job, path: str) -> int:
    from ..commands.baseline import Baseline

    baseline, settings = Baseline(path, must_exist=False), job.settings._replace(baseline=None)
    report = runs.scan(job.paths, settings, job.jobs, with_progress)
    if report.failures:
        list_failures(report.failures)
        raise DoctorError("no baseline was written")
    click.echo(f"Recorded {count(baseline.rewrite(report, job.paths, settings), 'finding')} in {path_text(path)}")
    return HEALTHY


@click.command(
    cls=Verb,
    help=f"""Repair damaged transcripts in place, and keep a backup of each.

    Every repair is proved against a model of the client before it is written. Healthy files are never touched.
    {_PATHS}""",
    epilog=examples("repair 0b0e6e1c --dry-run", "repair 0b0e6e1c", "repair"),
)
@click.option("--dry-run", is_flag=True, help="Show the edits and write nothing.")
@click.option("--unsafe", is_flag=True, help="Also apply fixes that drop or add text, or guess.")
@click.option("--tip", metavar="ID", help="Keep the branch that holds this row. A unique prefix is enough.")
@click.option("--output", metavar="FILE", type=PATH, help="Write a repaired copy. To resume one, use rescue.")
@click.option("--no-backup", is_flag=True, help="Keep no backup; undo will not be possible.")
@click.option("--yes", is_flag=True, help="With no PATH, write without asking.")
@_scan_options
def repair(
    dry_run: bool, unsafe: bool, tip: str | None, output: str | None, no_backup: bool, yes: bool, **options: Any
) -> int:
    from ..commands.repairing import Options

    job, how = _Job(**options), Options(dry_run, unsafe, tip, output, not no_backup)
    job.flags += _flags({"--unsafe": unsafe, "--tip": tip, "--output": output, "--no-backup": no_backup})
    if not (job.typed_paths or dry_run or yes):
        preview = runs.repair(job.paths, job.settings, how._replace(dry_run=True), job.jobs, with_progress)
        if not (changing := [file for file in preview.files if file.repair and file.repair.steps]):
            return job.finish(preview, lambda text: text.repair(dry_run=False))
        _confirm(changing)
    interrupted: list[bool] = []

    def until_interrupted(outcomes: Iterator[Outcome], paths: list[str]) -> Iterator[Outcome]:
        """What was repaired before Ctrl-C is still reported."""
        try:
            yield from with_progress(outcomes, paths)
        except KeyboardInterrupt:
            interrupted.append(True)

    report = runs.repair(job.paths, job.settings, how, job.jobs, until_interrupted)
    if interrupted:
        if report.files:
            job.finish(report, lambda text: text.repair(dry_run))
        raise KeyboardInterrupt
    return job.finish(report, lambda text: text.repair(dry_run))


def _confirm(files: list[FileReport]) -> None:
    for file in files:
        click.echo(f'Would repair "{plain(shortened(file.about.title, 60))}"\n  {path_text(file.path)}', err=True)
    click.echo("Rewrite these? [y/N] ", nl=False, err=True)
    if not sys.stdin or sys.stdin.readline().strip().lower() not in ("y", "yes"):
        click.echo(err=True)
        raise DoctorError("nothing was written; answer y, name a PATH or pass --yes")


@click.command(
    cls=Verb,
    help=f"Take back the last repair, keeping what was appended since.\n\n{_PATHS}",
    epilog=examples("undo 0b0e6e1c"),
)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PATH, shell_complete=complete_session)
def undo(paths: Sequence[str]) -> int:
    from ..commands.undoing import repaired_files, undo_file

    files, failures = repaired_files(_resolve_ids(paths)[0])
    with backups.listing_each_folder_once():
        for path in files:
            try:
                notes = undo_file(path)
            except (OSError, DoctorError) as error:
                failures.append(Failure(path, f"not undone: {reason(error)}"))
            else:
                print("; ".join([f"{path_text(path)}: restored", *map(plain, notes)]))
    list_failures(failures)
    return NOT_DONE if failures else HEALTHY


@click.command(epilog=examples("explain", "explain dangling-parent"))
@click.argument("rule", required=False, shell_complete=complete_rule)
def explain(rule: str | None) -> int:
    """List the rules, or explain one."""
    from ..report import pages

    if rule is None:
        pages.list_rules()
    else:
        pages.show_rule(rule)
    return HEALTHY


COMMANDS = [scan, repair, undo, explain]
