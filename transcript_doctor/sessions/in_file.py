"""The sessions that one file contributes to a list."""

from __future__ import annotations

from collections.abc import Iterator

from ..adapter.home import Summary
from ..storage import backups
from ..storage.source import FileSource, open_source
from .open import indexed_summaries, origins_in
from .search import Texts, texts_of
from .summarise import summarise


def sessions_listed_in(path: str) -> Iterator[tuple[Summary, Texts]]:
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
