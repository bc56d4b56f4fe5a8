"""The `scan` command."""

from __future__ import annotations

from typing import Any

import click

from ..checking.runs import selection_of
from ..commands.scan import scan
from ..errors import DoctorError
from ..report.escape import path_text
from ..report.keep import warn_of_cleanup
from ..report.terminal import with_progress
from ..report.text import TextReport
from ..sessions.expiry import count_expiring
from ..words import count
from .job import PATHS_HELP, Job, scan_options
from .options import (
    PATH,
    examples,
    no_cache_option,
)
from .program import HEALTHY, Verb, list_failures


@click.command(
    "scan",
    cls=Verb,
    help=f"Report what each transcript loses on resume, and why.\n\n{PATHS_HELP} "
    "With none, the agents' own folders. The PATH - is standard input.",
    epilog=examples("scan", "scan 0b0e6e1c", "scan tests/fixtures --strict --format github"),
)
@scan_options
@click.option("--write-baseline", metavar="FILE", type=PATH, help="Record today's findings there, and exit 0.")
@no_cache_option
def command(write_baseline: str | None, no_cache: bool, **options: Any) -> int:
    job = Job(**options, reads_stdin=True)
    if write_baseline:
        return _write_baseline(job, write_baseline)
    # A run with paths, as in CI or a pre-commit hook, leaves nothing behind.
    use_cache, needs_text = not (job.typed_paths or no_cache), job.format == "text"
    report = scan(
        job.paths, job.settings, job.jobs, with_progress, use_cache, needs_text, job.stdin, selection_of(job.ids)
    )
    code = job.finish(report, TextReport.scan)
    if job.format == "text" and not job.typed_paths:
        warn_of_cleanup(count_expiring((file.format, file.path) for file in report.files))
    return code


def _write_baseline(job: Job, path: str) -> int:
    from ..checking.baseline import Baseline

    baseline, settings = Baseline(path, must_exist=False), job.settings._replace(baseline=None)
    report = scan(job.paths, settings, job.jobs, with_progress, stdin=job.stdin)
    if report.failures:
        list_failures(report.failures)
        raise DoctorError("no baseline was written")
    click.echo(f"Recorded {count(baseline.rewrite(report, job.paths, settings), 'finding')} in {path_text(path)}")
    return HEALTHY
