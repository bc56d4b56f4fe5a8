"""`list`, `show`, `rescue` and `export`: from a symptom to a working session or its text."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import click

from ..commands import config
from ..registry import agent_for
from .options import PATH, SESSION_HELP, client_option, examples, format_option, key_option, session_argument
from .program import HEALTHY, NOT_DONE, Verb, deliver, list_failures

_LISTED = 20
_UNITS = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def _since(_ctx: click.Context, _param: click.Parameter, value: str | None) -> float | None:
    if value is None:
        return None
    if found := re.fullmatch(r"(\d{1,9})([mhdw])", value):
        return time.time() - int(found[1]) * _UNITS[found[2]]
    try:
        return datetime.fromisoformat(value).timestamp()
    except (ValueError, OverflowError):
        raise click.BadParameter("give an age such as 5d, 12h or 2w, or a date such as 2026-03-22") from None


def _settings(client: str | None) -> config.Settings:
    return config.load(None).with_flags([], [], None, client)


@click.command("list", cls=Verb, epilog=examples("list", 'list "total is wrong"', "list --project . --since 5d"))
@click.argument("query", nargs=-1, metavar="[QUERY]")
@click.option("--in", "places", metavar="PATH", multiple=True, type=PATH, help="Look here, not in the agents' folders.")
@click.option("--project", metavar="DIR", type=PATH, help="Only sessions held in this folder or below it.")
@click.option("--agent", metavar="FORMAT", help="Only this agent's, such as claude-code or codex.")
@click.option("--since", metavar="5d|DATE", callback=_since, help="Only those active since then.")
@click.option("--limit", metavar="N", type=click.IntRange(min=0), help=f"At most N; 0 for all. A table has {_LISTED}.")
@format_option("text", "json")
def list_sessions(
    query: Sequence[str],
    places: Sequence[str],
    project: str | None,
    agent: str | None,
    since: float | None,
    limit: int | None,
    format: str,
) -> int:
    """List the sessions of all agents, newest first.

    QUERY matches the id, the title and what you typed, in any letter case.
    """
    from ..commands.finding import Filter, find_sessions

    found, failures = find_sessions(places, Filter(" ".join(query), project, agent and agent_for(agent).format, since))
    if format == "json":
        from ..report.documents import sessions_document, write_document

        write_document(sessions_document(found[: limit or None]))
    else:
        from ..report.table import print_sessions

        print_sessions(found, _LISTED if limit is None else limit or len(found), by_path=bool(places))
    list_failures(failures)
    return NOT_DONE if failures else HEALTHY


@click.command(
    cls=Verb,
    help=f"Draw a session, and say why it does not work and what to do.\n\n{SESSION_HELP}",
    epilog=examples("show", "show 0b0e6e1c", 'show "coupon totals"'),
)
@session_argument
@client_option
@format_option("text", "json", help="A tree, or every row.")
@key_option
def show(name: str | None, client: str | None, format: str, key: str | None) -> int:
    from ..analysis.loss import Analysis
    from ..commands.diagnosis import diagnosis_of
    from ..commands.finding import Resolver, open_session
    from ..commands.listing import Listing
    from ..report import documents, tree

    settings, target = _settings(client), Resolver().one(name, key)
    if target.deleted and not os.path.exists(target.path):
        if format == "json":
            documents.write_document(documents.deleted_document(target.deleted))
        else:
            tree.draw_deleted(target.deleted)
        return HEALTHY
    with open_session(target) as session:
        analysis = Analysis(session, settings.client)
        listing = Listing(analysis, analysis.worst if format == "json" else analysis.newest)
        diagnosis = diagnosis_of(analysis, listing.faults, settings)
        if format == "json":
            documents.write_document(documents.listing_document(listing, diagnosis.notes))
        else:
            tree.Tree(listing, diagnosis, target, client).draw()
    return HEALTHY


@click.command(
    cls=Verb,
    help=f"Write a new, healthy session beside the old, which is never changed.\n\n{SESSION_HELP}",
    epilog=examples("rescue 0b0e6e1c", "rescue --tip 4f2a91c7", "rescue --before 120", "rescue 0b0e6e1c --project ."),
)
@session_argument
@click.option("--tip", metavar="ID", help="Take the branch that holds this row. A unique prefix is enough.")
@click.option("--before", metavar="LINE", type=click.IntRange(min=1), help="Cut before the turn that holds this line.")
@click.option("--project", metavar="DIR", type=PATH, help="Make it a session of this folder.")
@click.option("--unsafe", is_flag=True, help="Also apply fixes that drop or add text, or guess.")
@click.option("--dry-run", is_flag=True, help="Prove it and write nothing.")
@client_option
@format_option("text", "json")
@key_option
def rescue(name: str | None, client: str | None, format: str, key: str | None, **wish: Any) -> int:
    from ..commands import rescuing
    from ..commands.finding import Resolver
    from ..report import documents, rescued

    done = rescuing.rescue(Resolver().one(name, key), _settings(client).client, rescuing.Wish(**wish))
    if format == "json":
        documents.write_document(documents.rescue_document(done))
    else:
        rescued.print_rescued(done)
    return HEALTHY


@click.command(
    cls=Verb,
    help=f"Give a session's whole text, with what survives only in torn lines and other files.\n\n{SESSION_HELP}",
    epilog=examples("export 0b0e6e1c --only lost", "export --format html --output session.html"),
)
@session_argument
@click.option("--only", type=click.Choice(["resumed", "lost", "discarded"]), help="Default: resumed and lost.")
@format_option("markdown", "html", "json", help="To paste into a new session, to read, or for programs.")
@click.option("--output", metavar="FILE", type=PATH, help="Write to this new file.")
@client_option
@key_option
def export(name: str | None, only: Any, format: str, output: str | None, client: str | None, key: str | None) -> int:
    from ..commands import exporting
    from ..commands.finding import Resolver
    from ..report import exported

    with exporting.export(Resolver().one(name, key), _settings(client).client, only) as text:
        deliver(exported.render(text, format), output)
    return HEALTHY


COMMANDS = [list_sessions, show, rescue, export]
