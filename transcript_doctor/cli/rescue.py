"""The `rescue` command."""

from __future__ import annotations

from typing import Any

import click

from ..checking.rescuing import RescueOptions
from ..commands.rescue import rescue
from ..report import documents, rescued
from ..sessions.resolve import Resolver
from .options import (
    PATH,
    SESSION_HELP,
    client_option,
    examples,
    fit_option,
    format_option,
    key_option,
    project_settings,
    session_argument,
    text_only_option,
)
from .program import HEALTHY, Verb


@click.command(
    "rescue",
    cls=Verb,
    help=f"Write a new, healthy session, and leave the old one unchanged.\n\n{SESSION_HELP}",
    epilog=examples(
        "rescue 0b0e6e1c",
        "rescue --fit 100k",
        "rescue --text-only",
        "rescue --tip 4f2a91c7",
        "rescue --before 120",
        "rescue 0b0e6e1c --project .",
    ),
)
@session_argument
@click.option("--tip", metavar="ID", help="Take the branch that holds this row. A unique prefix is enough.")
@click.option("--before", metavar="LINE", type=click.IntRange(min=1), help="Cut before the turn that holds this line.")
@click.option("--project", metavar="DIR", type=PATH, help="Make it a session of this folder.")
@text_only_option
@fit_option
@click.option("--unsafe", is_flag=True, help="Also apply fixes that drop or add text, or guess.")
@click.option("--dry-run", is_flag=True, help="Check the new session, and write nothing.")
@client_option
@format_option("text", "json")
@key_option
def command(name: str | None, client: str | None, format: str, key: str | None, **options: Any) -> int:
    done = rescue(Resolver().one(name, key), project_settings(client).client, RescueOptions(**options))
    if format == "json":
        documents.write_document(documents.rescue_document(done))
    else:
        rescued.print_rescued(done)
    return HEALTHY
