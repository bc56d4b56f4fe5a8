"""List the sessions of all agents that match a filter."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..adapter.home import Summary
from ..errors import Failure, reason
from ..storage import backups
from ..storage.listing import listing_each_folder_once
from ..system.paths import is_foreign, local_path, parts_below
from . import deleted, discover
from .copies import Copies
from .in_file import sessions_listed_in
from .notes import with_notes
from .outlines import files_to_read, newest_first, outlines_of
from .search import Texts, match_in, words_in
from .stores import all_stores, paths_of
from .whereabouts import Whereabouts


class Filter(NamedTuple):
    query: str = ""
    project: str | None = None
    format: str | None = None
    since: float | None = None

    def admits(self, summary: Summary) -> bool:
        """Whether the session meets every condition except the query, for which the whole file may have to be read."""
        is_in_project = self.project is None or _is_within(summary.project, self.project)
        is_recent = self.since is None or summary.last_active >= self.since
        return is_in_project and is_recent and self.format in (None, summary.format)


@listing_each_folder_once()
def find_sessions(
    places: Sequence[str], wanted: Filter, outline_after: int | None = None
) -> tuple[list[Summary], list[Failure]]:
    """The wanted sessions, newest first, and the paths that could not be read.

    With no places, all stores are searched, and deleted sessions are included. With `outline_after`, the sessions after
    that many may be outlines from the cache, which have no title and no notes.
    """
    whereabouts, words = Whereabouts(all_stores()), words_in(wanted.query)
    paths = places or paths_of(whereabouts.stores)
    files, failures = discover.find_all(paths, discover.may_hold_a_session)
    files = list(filter(_is_worth_reading, files))
    existing: list[Summary] = []
    found: list[Summary] = []

    def read(path: str) -> None:
        try:
            for summary, texts in sessions_listed_in(path):
                existing.append(summary)
                if wanted.admits(summary) and (matched := _matched(summary, words, texts)):
                    found.append(with_notes(matched, whereabouts))
        except Exception as error:
            failures.append(Failure(path, reason(error)))

    outlines = outlines_of(files) if outline_after and not words else {}
    for path in files:
        if path not in outlines:
            read(path)
    outlined = [each for in_file in outlines.values() for each in in_file]
    to_read = files_to_read(list(filter(wanted.admits, outlined)), [*existing, *outlined], outline_after or 0)
    for path, in_file in outlines.items():
        if path in to_read:
            read(path)
        else:
            existing += in_file
            found += filter(wanted.admits, in_file)
    if not places:
        found = list(_with_copies_noted(found, existing, whereabouts))
        traces = deleted.traces_by_id(whereabouts.stores, existing, failures)
        found = [each._replace(traces=traces.get((each.format, each.id), ())) for each in found]
        backed_up = {(each.format, each.id) for each in existing}
        gone = (deleted.summary_from(key[0], each) for key, each in traces.items() if key not in backed_up)
        found += filter(None, (_matched_deleted(each, words) for each in gone if each and wanted.admits(each)))
    return sorted(found, key=newest_first), failures


def _is_worth_reading(path: str) -> bool:
    """Of our backups, only the last one of a deleted file stands for a session."""
    original = backups.original_of(path)
    return not original or (deleted.is_backup_of_deleted(path) and backups.all_of(original)[-1:] == [path])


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
