"""`redact`, for bug reports."""

from __future__ import annotations

import os
import sys

import click

from ..commands.redact import redact
from ..errors import DoctorError
from ..sessions.resolve import Resolver
from .options import PATH, SESSION_HELP, examples, key_option, session_argument
from .program import HEALTHY, Verb, deliver


@click.command(
    "redact",
    cls=Verb,
    help=(
        "Copy a session without its content, for a bug report.\n\n"
        f"The copy keeps the structure, the damage, times, token counts and the client's version.\n\n{SESSION_HELP}"
    ),
    epilog=examples("redact 0b0e6e1c --minimal --output bug.jsonl"),
)
@session_argument
@click.option("--minimal", is_flag=True, help="Keep only a few rows that still break the same rules.")
@click.option("--output", metavar="FILE", type=PATH, help="Write a new file, or a new FOLDER/ with the side files too.")
@key_option
def command(name: str | None, minimal: bool, output: str | None, key: str | None) -> int:
    folder = output if output and output.endswith(("/", os.sep)) else None
    if folder and os.path.lexists(folder):
        raise DoctorError(f"{folder} already exists; --output never overwrites")
    done = redact(Resolver().one(name, key), minimal, with_evidence=folder is not None)
    for path, data in done.files.items():
        if folder:
            os.makedirs(os.path.dirname(os.path.join(folder, path)), exist_ok=True)
        deliver([data], os.path.join(folder, path) if folder else output)
    sys.stdout.flush()
    for difference, rules in (("lacks", done.missing), ("adds", done.extra)):
        if rules:
            listed = ", ".join(f"{rule} ({severity})" for rule, severity in sorted(rules))
            click.echo(f"The findings differ: the copy {difference} {listed}.", err=True)
    if not (done.missing or done.extra):
        click.echo("The copy has findings of the same rules as the original. Read it before you share it.", err=True)
    elif done.has_evidence and not folder:
        click.echo("The findings may depend on the session's side files. --output FOLDER/ copies those too.", err=True)
    return HEALTHY
