"""The sessions of all agents, and the one that a user means."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .. import registry
from ..adapter.abilities import RemembersDeleted
from ..adapter.agent import Agent
from ..adapter.home import Home, Note, Summary
from ..conversation.summaries import summary_of, summary_of_sample
from ..core.session import Origin, Session
from ..errors import Failure, reason
from ..storage import backups
from ..storage.listing import listing_each_folder_once
from ..storage.source import open_source
from ..system.paths import is_foreign, local_path, parts_below
from . import discover
from .identify import sample_of
from .open import origins_in
from .search import folded, holds_phrase
from .stores import all_stores, paths_of

DELETED = Note("deleted", "its file is gone; only the prompt history or a backup of ours still knows it", ["export"])


class Filter(NamedTuple):
    query: str = ""
    project: str | None = None
    format: str | None = None
    since: float | None = None

    def admits(self, summary: Summary) -> bool:
        """All but the query."""
        is_in_project = self.project is None or _is_within(summary.project, self.project)
        is_recent = self.since is None or summary.last_active >= self.since
        return is_in_project and is_recent and self.format in (None, summary.format)


@listing_each_folder_once()
def find_sessions(places: Sequence[str], wanted: Filter) -> tuple[list[Summary], list[Failure]]:
    """Newest first. With no places, in the agents' own folders."""
    files, failures = discover.find(places or paths_of(all_stores()), lambda _: False, _may_hold_a_session)
    phrase = folded(wanted.query)
    found: list[Summary] = []
    seen: set[str] = set()
    for path in sorted(files, key=backups.is_ours):
        original = backups.original_of(path)
        if original and (os.path.lexists(original) or backups.all_of(original)[-1:] != [path]):
            continue
        try:
            for summary, matches in _in_file(path, wanted, phrase):
                seen.add(summary.id)
                if matches:
                    found.append(summary._replace(notes=[DELETED]) if original else with_notes(summary))
        except Exception as error:
            failures.append(Failure(path, reason(error)))
    for summary in () if places else _remembered():
        is_gone = summary.id not in seen and not os.path.lexists(summary.path)
        is_typed = (phrase in folded(text) for text in summary.typed)
        if is_gone and wanted.admits(summary) and (_is_named(summary, phrase) or any(is_typed)):
            found.append(summary._replace(notes=[DELETED]))
    return sorted(found, key=lambda summary: -summary.last_active), failures


def _remembered() -> list[Summary]:
    """The sessions that the agents' other files know of."""
    return [summary for home in registry.homes() if isinstance(home, RemembersDeleted) for summary in home.deleted()]


def _may_hold_a_session(name: str) -> bool:
    return discover.may_be_transcript(name) or name.endswith(".td-backup")


def _in_file(path: str, wanted: Filter, phrase: str) -> Iterator[tuple[Summary, bool]]:
    with open_source(path) as source:
        for agent, origin in origins_in(path, source):
            if agent.home.is_listed(path):
                summary = summarise(agent, origin)
                summary = summary._replace(last_active=summary.last_active or source.status.st_mtime)
                is_admitted = wanted.admits(summary)
                yield summary, is_admitted and (_is_named(summary, phrase) or holds_phrase(agent, origin, phrase))


def summarise(agent: Agent[Any], origin: Origin) -> Summary:
    if origin.in_database:
        return summary_of(agent.read(origin))
    return summary_of_sample(agent, sample_of(origin.path, origin.source))


def summary_for(session: Session) -> Summary:
    """As `list` gives it, for a session that is read already."""
    return summary_of(session) if session.origin.in_database else summarise(session.agent, session.origin)


def with_notes(summary: Summary) -> Summary:
    """With what its surroundings say."""
    home = registry.agent_for(summary.format).home
    notes = [*summary.notes, *home.notes(summary)]
    if home.lists_by_project and _is_project_gone(summary, home):
        message = "its project's folder is not on this machine, and the client lists sessions by their folder"
        notes.append(Note("project-moved", message, ["rescue", "--project", "."]))
    if holder := home.holder(summary.path, summary.id):
        notes.append(Note("open-in-client", f"{holder.who} has it open: {holder.advice}"))
    return summary._replace(notes=notes)


def _is_project_gone(summary: Summary, home: Home) -> bool:
    """Another system's folder counts as gone only once the session has been copied to a client on this system."""
    if project := local_path(summary.project):
        return not os.path.isdir(project)
    path = os.path.abspath(summary.path)
    return is_foreign(summary.project) and any(
        parts_below(path, os.path.abspath(top)) for top in paths_of(home.stores())
    )


def _is_named(summary: Summary, phrase: str) -> bool:
    return any(phrase in folded(name) for name in (summary.title, summary.id, *summary.aliases))


def _is_within(project: str, folder: str) -> bool:
    """Whether the project is that folder or lies below it, under either of the folder's names."""
    if is_foreign(folder):
        return parts_below(project, folder) is not None
    names = {os.path.abspath(folder), os.path.realpath(folder)}
    return any(parts_below(local_path(project), name) is not None for name in names)
