"""The `export` command."""

from __future__ import annotations

import click

from ..commands.export import ExportOptions, export
from ..conversation.model import STATUSES, Status
from ..report import exported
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
from .program import HEALTHY, Verb, deliver


@click.command(
    "export",
    cls=Verb,
    help=(
        "Give a session's whole text, as Markdown, HTML or JSON.\n\n"
        "It has every turn, also those before a compaction or on another branch, "
        f"and what survives only in torn lines and other files.\n\n{SESSION_HELP}"
    ),
    epilog=examples(
        "export 0b0e6e1c --only lost", "export --fit 50k | codex exec -", "export --format html --output session.html"
    ),
)
@session_argument
@click.option("--only", type=click.Choice(STATUSES), multiple=True, help="Only these messages. Can be repeated.")
@click.option("--subagents", is_flag=True, help="Add the transcripts of its subagents.")
@text_only_option
@fit_option
@format_option("markdown", "html", "json", help="To paste into a new session, to read, or for programs.")
@click.option("--output", metavar="FILE", type=PATH, help="Write to this new file.")
@client_option
@key_option
def command(
    name: str | None,
    only: tuple[Status, ...],
    subagents: bool,
    text_only: bool,
    fit: int | None,
    format: str,
    output: str | None,
    client: str | None,
    key: str | None,
) -> int:
    options = ExportOptions(project_settings(client).client, only or STATUSES, subagents, text_only, fit)
    with export(Resolver().one(name, key), options) as text:
        deliver(exported.render(text, format), output)
    return HEALTHY
