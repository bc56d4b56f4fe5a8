"""List the sessions of all agents that match a filter."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..adapter.home import Summary
from ..errors import Failure, reason
from ..storage import backups
from ..storage.listing import listing_each_folder_once
from ..storage.source import FileSource, open_source
from ..system.paths import is_foreign, local_path, parts_below
from . import deleted, discover
from .copies import Copies
from .notes import with_notes
from .open import indexed_summaries, origins_in
from .search import Texts, match_in, texts_of, words_in
from .stores import all_stores, paths_of
from .summarise import summarise
from .whereabouts import Whereabouts


class Filter(NamedTuple):
    query: str = ""
    project: str | None = None
    format: str | None = None
    since: float | None = None

    def admits(self, summary: Summary) -> bool:
        """Whether the session meets every condition but the query, which may need the whole file."""
        is_in_project = self.project is None or _is_within(summary.project, self.project)
        is_recent = self.since is None or summary.last_active >= self.since
        return is_in_project and is_recent and self.format in (None, summary.format)


@listing_each_folder_once()
def find_sessions(places: Sequence[str], wanted: Filter) -> tuple[list[Summary], list[Failure]]:
    """The wanted sessions, newest first, and the paths that could not be read.

    With no places, all stores are searched, and deleted sessions are included.
    """
    whereabouts, words = Whereabouts(all_stores()), words_in(wanted.query)
    paths = places or paths_of(whereabouts.stores)
    files, failures = discover.find(paths, lambda _: False, discover.may_hold_a_session)
    existing: list[Summary] = []
    found: list[Summary] = []
    for path in filter(_is_worth_reading, files):
        try:
            for summary, texts in _in_file(path):
                existing.append(summary)
                if wanted.admits(summary) and (matched := _matched(summary, words, texts)):
                    found.append(with_notes(matched, whereabouts))
        except Exception as error:
            failures.append(Failure(path, reason(error)))
    if not places:
        found = list(_with_copies_noted(found, existing, whereabouts))
        traces = deleted.traces_by_id(whereabouts.stores, existing, failures)
        found = [each._replace(traces=traces.get((each.format, each.id), ())) for each in found]
        backed_up = {(each.format, each.id) for each in existing}
        gone = (deleted.summary_from(key[0], each) for key, each in traces.items() if key not in backed_up)
        found += filter(None, (_matched_deleted(each, words) for each in gone if each and wanted.admits(each)))
    return sorted(found, key=lambda summary: -summary.last_active), failures


def _is_worth_reading(path: str) -> bool:
    """Of our backups, only the last one of a deleted file stands for a session."""
    original = backups.original_of(path)
    return not original or (deleted.is_backup_of_deleted(path) and backups.all_of(original)[-1:] == [path])


def _in_file(path: str) -> Iterator[tuple[Summary, Texts]]:
    """Each session in the file that a user would resume, with its texts, which can be read until the next is given."""
    with open_source(path) as source:
        if summaries := indexed_summaries(path, source):
            yield from ((summary, _texts_by_key(summary, source)) for summary in summaries)
            return
        for agent, origin in origins_in(path, source):
            if agent.home.is_listed(backups.original_of(path) or path):
                summary = summarise(agent, origin)
                summary = summary._replace(last_active=summary.last_active or source.status.st_mtime)
                yield summary, texts_of(agent, origin)


def _texts_by_key(summary: Summary, source: FileSource) -> Texts:
    """The session is read from its database only once a search asks for its texts."""
    readers: list[Texts] = []

    def texts(word: str) -> Iterator[str]:
        if not readers:
            readers.extend(texts_of(*found) for found in origins_in(summary.path, source, [summary.key]))
        return (text for reader in readers for text in reader(word))

    return texts


def _with_copies_noted(found: list[Summary], existing: list[Summary], whereabouts: Whereabouts) -> Iterator[Summary]:
    """Note the sessions that share an id. A spare copy is left out if the copy that the id stands for was found too."""
    by_id: dict[tuple[str, str], list[Summary]] = {}
    for summary in existing:
        by_id.setdefault((summary.format, summary.id), []).append(summary)
    shared = {key: Copies(each, whereabouts) for key, each in by_id.items() if len(each) > 1}
    found_paths = {summary.path for summary in found}
    for summary in found:
        if not (copies := shared.get((summary.format, summary.id))):
            yield summary
        elif not (copies.is_spare(summary) and any(each.path in found_paths for each in copies.leading)):
            notes = [*summary.notes, *filter(None, [copies.brief_note(summary)])]
            yield summary._replace(notes=notes, is_outranked=not copies.leads(summary))


def _matched(summary: Summary, words: list[str], texts: Texts) -> Summary | None:
    """The summary with its match; None if the session lacks one of the words."""
    if not words:
        return summary
    match = match_in(summary, words, texts)
    return None if match is None else summary._replace(match=match)


def _matched_deleted(gone: Summary, words: list[str]) -> Summary | None:
    return _matched(gone, words, lambda _: gone.typed)


def _is_within(project: str, folder: str) -> bool:
    """Whether the project is the folder or lies below it. The folder may be named through a symbolic link."""
    if is_foreign(folder):
        return parts_below(project, folder) is not None
    names = {os.path.abspath(folder), os.path.realpath(folder)}
    return any(parts_below(local_path(project), name) is not None for name in names)
