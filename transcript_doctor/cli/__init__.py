"""The command line, and its exit codes."""

from __future__ import annotations

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, TypeVar

import click

from .. import catalog
from ..commands import config, discover, runs
from ..commands.results import Failure, Outcome, Report
from ..errors import DoctorError, reason
from ..report.escape import path_text, plain, readable
from ..report.terminal import with_progress
from ..report.text import TextReport

HEALTHY, DAMAGED, NOT_DONE = 0, 1, 2
Command = TypeVar("Command", bound=Callable[..., Any])


class _Program(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        atexit.register(gc.freeze)  # spares the collections at exit, a tenth of a small scan
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> NoReturn:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up as Ctrl-C does
        try:
            code = super().invoke(ctx)
            sys.stdout.flush()
        except DoctorError as error:
            code = _complain(str(error))
        except (KeyboardInterrupt, click.Abort):
            code = _complain("interrupted; every transcript is whole, either as it was or fully repaired")
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
            code = NOT_DONE if isinstance(error, BrokenPipeError) else _complain(error.strerror or str(error))
        except (click.ClickException, click.exceptions.Exit):
            raise
        except Exception as error:
            code = _complain(reason(error))
        ctx.exit(code or HEALTHY)


def _complain(message: str) -> int:
    click.echo(f"transcript-doctor: {plain(readable(message))}", err=True)
    return NOT_DONE


def _complete_rule(_ctx: click.Context, _param: click.Parameter, prefix: str) -> list[str]:
    return [id for id in catalog.rule_ids() if id.startswith(prefix)]


def _rules_option(name: str, help: str) -> Callable[[Command], Command]:
    def split(_ctx: click.Context, _param: click.Parameter, values: Sequence[str]) -> list[str]:
        return [rule.strip() for value in values for rule in value.split(",")]

    return click.option(name, metavar="RULE", multiple=True, callback=split, shell_complete=_complete_rule, help=help)


_client_option = click.option("--client", metavar="VERSION", help="Judge by this Claude Code release alone.")
_path = click.Path(readable=False)


def _scan_options(command: Command) -> Command:
    options = [
        click.argument("paths", metavar="[PATH]...", nargs=-1, type=_path),
        click.option(
            "--format", type=click.Choice(["text", "json", "sarif", "github"]), default="text", help="How to report."
        ),
        click.option("--strict/--no-strict", default=None, help="Count warnings as errors."),
        _rules_option("--select", "Only this rule. May be repeated."),
        _rules_option("--ignore", "Not this rule. May be repeated."),
        _client_option,
        click.option(
            "--jobs", metavar="N", type=click.IntRange(min=1), help="Processes to use. Default: as many as pay."
        ),
        click.option(
            "--config", "config_file", metavar="FILE", type=_path, help="Settings. Default: the nearest pyproject.toml."
        ),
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
    ) -> None:
        self.settings = config.load(config_file).with_flags(select, ignore, strict, client)
        self.typed_paths, self.format, self.jobs = paths, format, jobs
        self.paths = paths or _default_paths()
        self.flags = [
            *_flags(
                {
                    "--strict": strict is True,
                    "--no-strict": strict is False,
                    "--client": client,
                    "--config": config_file,
                }
            ),
            *_flags({"--select": ",".join(select), "--ignore": ",".join(ignore)}),
        ]

    def finish(self, report: Report, as_text: Callable[[TextReport], None]) -> int:
        if self.format == "text":
            as_text(TextReport(report, self.typed_paths, self.flags))
        else:
            _write_for_machines(report, self.format)
        _list_failures(report.failures)
        return NOT_DONE if report.failures else DAMAGED if report.damaged else HEALTHY


def _flags(values: dict[str, str | bool | None]) -> Iterator[str]:
    """Options as they would be typed again."""
    for name, value in values.items():
        if value:
            yield from [name, value] if isinstance(value, str) else [name]


def _default_paths() -> list[str]:
    if not (paths := discover.default_paths()):
        raise DoctorError("there is no ~/.sessions and no agent's session folder here; name a PATH")
    for path in paths:
        click.echo(f"Using {path_text(path)}", err=True)
    return paths


def _write_for_machines(report: Report, format: str) -> None:
    from ..report import documents

    if format == "json":
        sys.stdout.buffer.write(documents.dump(documents.report_document(report)))
        return
    from importlib.metadata import version

    from ..report import ci

    if format == "sarif":
        sys.stdout.buffer.write(documents.dump(ci.sarif(report, version("transcript-doctor"))))
    else:
        sys.stdout.buffer.writelines(f"{line}\n".encode() for line in ci.github(report))


def _list_failures(failures: Sequence[Failure]) -> None:
    sys.stdout.flush()
    for path, message in failures:
        _complain(f"{path}: {message}")


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="transcript-doctor", message="%(package)s %(version)s")
def main() -> None:
    """Find out what an AI coding agent loses when it resumes a transcript, and give it back.

    Exit codes: 0 no errors, 1 errors remain, 2 the job could not be done.
    """


@main.command()
@_scan_options
def scan(**options: Any) -> int:
    """Report what each transcript loses on resume, and why.

    A PATH is a file or a folder. With none, ~/.sessions and the agents' own folders are used.
    """
    job = _Job(**options)
    return job.finish(runs.scan(job.paths, job.settings, job.jobs, with_progress), TextReport.scan)


@main.command()
@click.option("--dry-run", is_flag=True, help="Show the edits and write nothing.")
@click.option("--unsafe", is_flag=True, help="Also apply fixes that drop or add text, or guess.")
@click.option("--tip", metavar="ID", help="Keep the branch that holds this row. A unique prefix is enough.")
@click.option("--output", metavar="FILE", type=_path, help="Write a repaired copy and leave the original.")
@click.option("--no-backup", is_flag=True, help="Keep no backup; undo will not be possible.")
@click.option("--yes", is_flag=True, help="With no PATH, write without asking.")
@_scan_options
def repair(
    dry_run: bool, unsafe: bool, tip: str | None, output: str | None, no_backup: bool, yes: bool, **options: Any
) -> int:
    """Repair damaged transcripts, and keep a backup of each.

    Every repair is proved against a model of the client before it is written. Healthy files are never touched.
    """
    from ..commands.repairing import Options

    job, how = _Job(**options), Options(dry_run, unsafe, tip, output, not no_backup)
    job.flags += _flags({"--unsafe": unsafe, "--tip": tip, "--output": output, "--no-backup": no_backup})
    if not (job.typed_paths or dry_run or yes):
        preview = runs.repair(job.paths, job.settings, how._replace(dry_run=True), job.jobs, with_progress)
        if not (changing := [file.path for file in preview.files if file.repair and file.repair.steps]):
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


def _confirm(paths: list[str]) -> None:
    for path in paths:
        click.echo(f"Would repair {path_text(path)}", err=True)
    click.echo("Rewrite these? [y/N] ", nl=False, err=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        click.echo(err=True)
        raise DoctorError("nothing was written; answer y, name a PATH or pass --yes")


@main.command()
@click.argument("file", type=_path)
@_client_option
@click.option("--format", type=click.Choice(["text", "json"]), default="text", help="A tree, or every row.")
@click.option("--session", metavar="ID", help="Which session of a database.")
def show(file: str, client: str | None, format: str, session: str | None) -> int:
    """Draw a conversation: what is resumed, lost and discarded."""
    from ..commands.listing import open_listing
    from ..report import documents, tree

    with open_listing(file, config.Settings().with_flags([], [], None, client).client, session) as listing:
        if format == "json":
            sys.stdout.buffer.write(documents.dump(documents.listing_document(listing)))
        else:
            tree.Tree(listing).draw()
    return HEALTHY


@main.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=_path)
def undo(paths: Sequence[str]) -> int:
    """Take back the last repair, keeping what was appended since."""
    from ..commands.repairing import repaired_files, undo_file

    files, failures = repaired_files(paths)
    for path in files:
        try:
            notes = undo_file(path)
        except (OSError, DoctorError) as error:
            failures.append(Failure(path, f"not undone: {reason(error)}"))
        else:
            print("; ".join([f"{path_text(path)}: restored", *map(plain, notes)]))
    _list_failures(failures)
    return NOT_DONE if failures else HEALTHY


@main.command()
@click.argument("rule", required=False, shell_complete=_complete_rule)
def explain(rule: str | None) -> int:
    """List the rules, or explain one."""
    from ..report import pages

    if rule is None:
        pages.list_rules()
    else:
        pages.show_rule(rule)
    return HEALTHY
