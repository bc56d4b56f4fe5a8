"""The `show` command."""

from __future__ import annotations

import os

import click

from ..analysis.loss import Analysis
from ..checking.listing import Listing
from ..commands.show import diagnosis_of
from ..report import documents, tree
from ..report.file_text import name_for
from ..sessions.resolve import Resolver, open_session
from .options import (
    SESSION_HELP,
    client_option,
    examples,
    format_option,
    key_option,
    project_settings,
    session_argument,
)
from .program import HEALTHY, Verb


@click.command(
    "show",
    cls=Verb,
    help=f"Say why a session does not work, and what to run next.\n\n{SESSION_HELP}",
    epilog=examples("show", "show 0b0e6e1c", 'show "coupon totals"'),
)
@session_argument
@client_option
@format_option("text", "json", help="A drawing for people, or every row for programs.")
@key_option
def command(name: str | None, client: str | None, format: str, key: str | None) -> int:
    settings, target = project_settings(client), Resolver().one(name, key)
    if target.deleted and not os.path.exists(target.path):
        if format == "json":
            documents.write_document(documents.deleted_document(target.deleted))
        else:
            tree.draw_deleted(target.deleted)
        return HEALTHY
    with open_session(target, any_encoding=True) as session:
        analysis = Analysis(session, settings.client)
        listing = Listing(analysis, analysis.worst if format == "json" else analysis.newest)
        diagnosis = diagnosis_of(analysis, listing.faults, settings)
        arguments = ["--client", client] if client else []
        arguments += [target.id] if target.id else name_for(diagnosis.report)
        if format == "json":
            documents.write_document(documents.listing_document(listing, diagnosis, arguments))
        else:
            tree.Tree(listing, diagnosis, arguments, target.id).draw()
    return HEALTHY
