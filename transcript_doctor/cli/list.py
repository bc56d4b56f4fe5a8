"""The `list` command."""

from __future__ import annotations

import time
from collections.abc import Sequence
from datetime import datetime

import click

from ..adapter.home import NOTE_IDS
from ..commands.list import ListOptions, SessionList, list_sessions
from ..registry import agent_for
from ..report.documents import sessions_document, write_document
from ..report.keep import warn_of_cleanup
from ..report.table import print_nothing_found, print_sessions
from ..report.terminal import with_progress
from ..sessions.expiry import count_expiring
from ..sessions.find import Filter
from ..sessions.stores import places_searched, unreadable_settings
from .ages import age_in_seconds
from .options import PATH, examples, format_option, no_cache_option, project_settings
from .program import HEALTHY, NOT_DONE, Verb, list_failures

_LISTED = 20
_NOTES = ", ".join(NOTE_IDS)


def _since(_ctx: click.Context, _param: click.Parameter, value: str | None) -> float | None:
    if value is None:
        return None
    if (age := age_in_seconds(value, "mhdw")) is not None:
        return time.time() - age
    try:
        return datetime.fromisoformat(value).timestamp()
    except (ValueError, OverflowError):
        raise click.BadParameter("give an age such as 5d, 12h or 2w, or a date such as 2026-03-22") from None


@click.command(
    "list",
    cls=Verb,
    epilog=examples("list", "list coupon total", "list --damaged", "list --project . --since 5d"),
)
@click.argument("words", nargs=-1, metavar="[WORD]...")
@click.option("--damaged", is_flag=True, help="Only damaged sessions.")
@click.option("--note", metavar="NOTE", type=click.Choice(NOTE_IDS), help=f"Only those with this note: {_NOTES}.")
@click.option("--project", metavar="DIR", type=PATH, help="Only those of this project or its subfolders.")
@click.option("--agent", metavar="FORMAT", help="Only this agent's, such as claude-code or codex.")
@click.option("--since", metavar="5d|DATE", callback=_since, help="Only those active since then.")
@click.option("--in", "places", metavar="PATH", multiple=True, type=PATH, help="Look here, not in the agents' folders.")
@click.option(
    "--limit",
    metavar="N",
    type=click.IntRange(min=0),
    help=f"At most N; 0 for all. Default: {_LISTED}, or all in JSON.",
)
@format_option("text", "json")
@no_cache_option
def command(
    words: Sequence[str],
    damaged: bool,
    note: str | None,
    project: str | None,
    agent: str | None,
    since: float | None,
    places: Sequence[str],
    limit: int | None,
    format: str,
    no_cache: bool,
) -> int:
    """List the sessions of all agents with their health, newest first.

    With WORDs, list only the sessions that have all of them in their id, title, prompts or replies, in any order and
    letter case. Tool output is not searched.
    """
    wanted = Filter(" ".join(words), project, agent and agent_for(agent).format, since)
    most = _LISTED if limit is None and format == "text" else limit or None
    options = ListOptions(wanted, note, damaged, most, not no_cache)
    sessions = list_sessions(places, options, project_settings(None), with_progress)
    if format == "json":
        write_document(sessions_document(sessions.shown))
    else:
        _print(sessions, options, in_default_places=not places)
    list_failures(sessions.failures if places else [*sessions.failures, *unreadable_settings()])
    return NOT_DONE if sessions.failures else HEALTHY


def _print(sessions: SessionList, options: ListOptions, in_default_places: bool) -> None:
    if sessions.shown:
        print_sessions(sessions, by_path=not in_default_places)
    elif options.only_damaged or options.note:
        kind = "damaged session" if options.only_damaged else "session"
        print_nothing_found(f"No {kind} found{f' with the note {options.note}' if options.note else ''}.", [])
    else:
        print_nothing_found("No session found.", places_searched() if in_default_places else [])
    if in_default_places:
        warn_of_cleanup(count_expiring((each.format, each.path) for each in sessions.found if not each.is_deleted))
