"""Outlines of sessions from the cache, so that a table of the newest ones need not open every file.

An outline is a `Summary` with no title and no notes. It is enough to filter, sort and count sessions.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from ..adapter.home import Summary
from ..observations import Recording
from .cache import Cache
from .in_file import sessions_listed_in

_FIELDS = ("id", "format", "project", "last_active", "size")
# Files that hold one session at most. A database is left out, since it is quicker to list once than to outline first.
_SUFFIXES = (".jsonl", ".json", ".jsonl.zst")


def outlines_of(files: Iterable[str]) -> dict[str, list[Summary]]:
    """The outlines for each file that has them. A file that the cache does not know is read, and then remembered."""
    outlines = {}
    with Cache("outlines") as cache:
        for path in (path for path in files if path.endswith(_SUFFIXES)):
            with suppress(Exception):  # A file without outlines is read again, and its error is reported then.
                if (stored := cache.get(path)) is None:
                    with Recording() as recording:
                        stored = [
                            {name: getattr(each, name) for name in _FIELDS} for each, _ in sessions_listed_in(path)
                        ]
                    cache.put(path, stored, recording)
                outlines[path] = [Summary(path=path, **fields) for fields in stored]
    return outlines


def files_to_read(wanted: Sequence[Summary], every: Sequence[Summary], limit: int) -> set[str]:
    """The files of the newest of the `wanted` outlines, and those whose id is shared, since copies must be compared."""
    uses = Counter((each.format, each.id) for each in every)
    alone = sorted((each for each in wanted if uses[each.format, each.id] == 1), key=newest_first)
    return {each.path for each in alone[:limit]} | {each.path for each in every if uses[each.format, each.id] > 1}


def newest_first(summary: Summary) -> tuple[float, str]:
    return -summary.last_active, summary.path
