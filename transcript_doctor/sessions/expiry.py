"""How many sessions the clients' own cleanups are about to delete."""

from __future__ import annotations

from collections.abc import Iterable

from .. import registry


def count_expiring(files: Iterable[tuple[str, str]]) -> int:
    """Of these files, each given by its format and its path, the sessions that will be deleted within a week."""
    by_format: dict[str, list[str]] = {}
    for format, path in files:
        by_format.setdefault(format, []).append(path)
    return sum(
        cleanup.count_expiring(filter(registry.home_for(format).is_listed, paths))
        for format, paths in by_format.items()
        if (cleanup := registry.cleanup_for(format))
    )
