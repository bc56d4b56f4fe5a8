"""The `list` command."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from datetime import datetime

import click

from ..adapter.cleanup import EXPIRES_SOON
from ..registry import agent_for
from .options import PATH, examples, format_option
from .program import HEALTHY, NOT_DONE, Verb, list_failures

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


@click.command("list", cls=Verb, epilog=examples("list", 'list "total is wrong"', "list --project . --since 5d"))
@click.argument("query", nargs=-1, metavar="[QUERY]")
@click.option("--in", "places", metavar="PATH", multiple=True, type=PATH, help="Look here, not in the agents' folders.")
@click.option("--project", metavar="DIR", type=PATH, help="Only sessions held in this folder or below it.")
@click.option("--agent", metavar="FORMAT", help="Only this agent's, such as claude-code or codex.")
@click.option("--since", metavar="5d|DATE", callback=_since, help="Only those active since then.")
@click.option("--limit", metavar="N", type=click.IntRange(min=0), help=f"At most N; 0 for all. A table has {_LISTED}.")
@format_option("text", "json")
def command(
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
    from ..sessions.find import Filter, find_sessions
    from ..sessions.stores import places_searched, unreadable_settings

    found, failures = find_sessions(places, Filter(" ".join(query), project, agent and agent_for(agent).format, since))
    if format == "json":
        from ..report.documents import sessions_document, write_document

        write_document(sessions_document(found[: limit or None]))
    else:
        from ..report.keep import warn_of_cleanup
        from ..report.table import print_places, print_sessions

        print_sessions(found, _LISTED if limit is None else limit or len(found), by_path=bool(places))
        if not found and not places:
            print_places(places_searched())
        if not places:
            warn_of_cleanup(sum(note.id == EXPIRES_SOON for summary in found for note in summary.notes))
    list_failures(failures if places else [*failures, *unreadable_settings()])
    return NOT_DONE if failures else HEALTHY
