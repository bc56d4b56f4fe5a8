"""The `backups` command."""

from __future__ import annotations

import time
from collections.abc import Sequence

import click

from ..commands.backups import find_backups, prune
from ..report.backups import backups_document, print_backups, print_pruned
from ..report.documents import write_document
from .ages import age_in_seconds
from .job import PATHS_HELP
from .options import PATH, complete_session, examples, format_option
from .program import HEALTHY, NOT_DONE, Verb, list_failures

_UNITS = "hdw"  # There is no `m`, which some would take for months.


def _seconds(_ctx: click.Context, _param: click.Parameter, value: str | None) -> int | None:
    if value is None:
        return None
    if (seconds := age_in_seconds(value, _UNITS)) is None:
        raise click.BadParameter(f"{value!r} is not an age such as 30d, 12h or 2w")
    return seconds


@click.command(
    "backups",
    cls=Verb,
    help=f"List our backups, or remove the old ones.\n\n{PATHS_HELP} With none, the agents' own folders and settings.",
    epilog=examples("backups", "backups 0b0e6e1c", "backups --prune 30d"),
)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=PATH, shell_complete=complete_session)
@click.option(
    "--prune",
    "age",
    metavar="AGE",
    callback=_seconds,
    help="Remove those made more than AGE ago, such as 30d. "
    "A last copy stays, as does one with text that the session lacks.",
)
@click.option("--dry-run", is_flag=True, help="With --prune, show what would go, and remove nothing.")
@format_option("text", "json")
def command(paths: Sequence[str], age: int | None, dry_run: bool, format: str) -> int:
    inventory = find_backups(paths)
    if age is not None:
        inventory = prune(inventory, time.time() - age, dry_run)
    if format == "json":
        write_document(backups_document(inventory))
    elif age is None:
        print_backups(inventory)
    else:
        print_pruned(inventory, dry_run)
    list_failures(inventory.failures)
    return NOT_DONE if inventory.failures else HEALTHY
