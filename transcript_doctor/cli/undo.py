"""The `undo` command."""

from __future__ import annotations

from collections.abc import Sequence

import click

from ..commands.undo import repaired_files, undo_file
from ..errors import DoctorError, Failure, reason
from ..report.escape import path_text, plain
from ..storage.listing import listing_each_folder_once
from .job import PATHS_HELP, resolve_ids
from .options import (
    PATH,
    complete_session,
    examples,
)
from .program import HEALTHY, NOT_DONE, Verb, list_failures


@click.command(
    "undo",
    cls=Verb,
    help=f"Take back the last repair, and keep the turns added since.\n\n{PATHS_HELP}",
    epilog=examples("undo 0b0e6e1c"),
)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PATH, shell_complete=complete_session)
def command(paths: Sequence[str]) -> int:
    files, failures = repaired_files(resolve_ids(paths)[0])
    with listing_each_folder_once():
        for path in files:
            try:
                notes = undo_file(path)
            except (OSError, DoctorError) as error:
                failures.append(Failure(path, f"not undone: {reason(error)}"))
            else:
                print("; ".join([f"{path_text(path)}: restored", *map(plain, notes)]))
    list_failures(failures)
    return NOT_DONE if failures else HEALTHY
