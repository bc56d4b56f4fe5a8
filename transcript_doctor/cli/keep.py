"""The `keep` command."""

from __future__ import annotations

import sys

import click

from ..adapter.cleanup import TEN_YEARS
from ..commands.keep import keep
from ..report.keep import print_kept
from .options import examples
from .program import DAMAGED, HEALTHY, NOT_DONE, complain

_MOST_DAYS = 36_500  # A period of many thousand years would overflow the clients' dates.


@click.command("keep", epilog=examples("keep", "keep --days 365 --dry-run"))
@click.option(
    "--days",
    metavar="N",
    type=click.IntRange(1, _MOST_DAYS),
    default=TEN_YEARS,
    help="Keep sessions for at least N days. Default: ten years.",
)
@click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing.")
def command(days: int, dry_run: bool) -> int:
    """Stop the clients from deleting old sessions.

    Raises the retention period in the settings of each installed client that has one, and never shortens it. Exits 1
    if a managed setting or a project's setting still deletes sessions sooner.
    """
    results = list(keep(days, dry_run))
    if not results:
        print("No client that deletes old sessions has a folder here, so there is nothing to change.")
    for kept in results:
        print_kept(kept, days, dry_run)
    if any(kept.changes for kept in results) and not dry_run:
        print("Restart any client that is running, so that it reads the new settings.")
    sys.stdout.flush()
    failures = [kept.failure for kept in results if kept.failure]
    for failure in failures:
        complain(failure)
    return NOT_DONE if failures else DAMAGED if any(kept.overrides for kept in results) else HEALTHY
