"""The `repair` command."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

import click

from ..checking.results import FileReport, Outcome
from ..checking.runs import selection_of
from ..commands.repair import Options, repair
from ..errors import DoctorError
from ..report.escape import path_text, plain
from ..report.names import Ids, ids_among
from ..report.terminal import with_progress
from ..words import shortened
from .job import PATHS_HELP, Job, as_flags, scan_options
from .options import (
    PATH,
    examples,
)
from .program import Verb


@click.command(
    "repair",
    cls=Verb,
    help=f"""Repair damaged transcripts in place, and keep a backup of each.

    Every repair is proved against a model of the client before it is written. Healthy files are never touched.
    {PATHS_HELP}""",
    epilog=examples("repair 0b0e6e1c --dry-run", "repair 0b0e6e1c", "repair"),
)
@click.option("--dry-run", is_flag=True, help="Show the edits and write nothing.")
@click.option("--unsafe", is_flag=True, help="Also apply fixes that drop or add text, or guess.")
@click.option("--tip", metavar="ID", help="Keep the branch that holds this row. A unique prefix is enough.")
@click.option("--output", metavar="FILE", type=PATH, help="Write a repaired copy. To resume one, use rescue.")
@click.option("--no-backup", is_flag=True, help="Keep no backup; undo will not be possible.")
@click.option("--yes", is_flag=True, help="With no PATH, write without asking.")
@scan_options
def command(
    dry_run: bool, unsafe: bool, tip: str | None, output: str | None, no_backup: bool, yes: bool, **options: Any
) -> int:
    job, how = Job(**options), Options(dry_run, unsafe, tip, output, not no_backup)
    job.flags += as_flags({"--unsafe": unsafe, "--tip": tip, "--output": output, "--no-backup": no_backup})
    if not (job.typed_paths or dry_run or yes):
        preview = repair(job.paths, job.settings, how._replace(dry_run=True), job.jobs, with_progress)
        if not (changing := [file for file in preview.files if file.repair and file.repair.steps]):
            return job.finish(preview, lambda text: text.repair(dry_run=False))
        _confirm(changing, ids_among(preview.files))
    interrupted: list[bool] = []

    def until_interrupted(outcomes: Iterator[Outcome], paths: list[str]) -> Iterator[Outcome]:
        """What was repaired before Ctrl-C is still reported."""
        try:
            yield from with_progress(outcomes, paths)
        except KeyboardInterrupt:
            interrupted.append(True)

    report = repair(job.paths, job.settings, how, job.jobs, until_interrupted, selection_of(job.ids))
    if interrupted:
        if report.files:
            job.finish(report, lambda text: text.repair(dry_run))
        raise KeyboardInterrupt
    return job.finish(report, lambda text: text.repair(dry_run))


def _confirm(files: list[FileReport], ids: Ids) -> None:
    """Name the sessions that would be rewritten, and raise an error unless the user agrees."""
    for file in files:
        name = ids.get(file.path, {}).get(file.session) or path_text(file.path)
        click.echo(f'Would repair {name}  "{plain(shortened(file.about.title, 50))}"', err=True)
    click.echo("Rewrite these? [y/N] ", nl=False, err=True)
    if not sys.stdin or sys.stdin.readline().strip().lower() not in ("y", "yes"):
        click.echo(err=True)
        raise DoctorError("nothing was written; answer y, name a PATH or pass --yes")
