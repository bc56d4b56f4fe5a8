"""The one list of the places that may hold sessions. Every command that is given no path starts from it."""

from __future__ import annotations

import os
from collections.abc import Iterable

from .. import registry
from ..adapter.stores import Store


def all_stores() -> list[Store]:
    """`~/.sessions`, which has no format, and then the stores of each agent. Of two at one place, the first counts."""
    declared = [Store(os.path.expanduser(os.path.join("~", ".sessions")), "a folder for any agent's sessions")]
    for format, home in registry.homes_by_format().items():
        declared += [store._replace(format=format) for store in home.stores()]
    distinct: dict[tuple[str, ...], Store] = {}
    for store in declared:
        if "\0" not in store.path:
            distinct.setdefault((os.path.realpath(store.path), *store.parts), store)
    return list(distinct.values())


def paths_of(stores: Iterable[Store]) -> list[str]:
    """The folders and files of these stores that exist."""
    return [path for store in stores for path in store.paths()]
