"""The one list of the places that may hold sessions. Every command that is given no path starts from it."""

from __future__ import annotations

import os
from collections.abc import Iterable

from .. import registry
from ..adapter.stores import Store
from ..errors import Failure
from ..storage.settings import problem_with


def all_stores() -> list[Store]:
    """`~/.sessions`, which has no format, and then the stores of each agent. An agent names each place once."""
    declared = [Store(os.path.expanduser(os.path.join("~", ".sessions")), "a folder for any agent's sessions")]
    for format, home in registry.homes_by_format().items():
        declared += [store._replace(format=format) for store in home.stores()]
    distinct: dict[tuple[str, ...], Store] = {}
    for store in declared:
        if "\0" not in store.path:
            distinct.setdefault((store.format, os.path.realpath(store.path), *store.parts), store)
    return list(distinct.values())


def paths_of(stores: Iterable[Store]) -> list[str]:
    """The folders and files of these stores that exist."""
    return [path for store in stores for path in store.paths()]


def places_searched() -> list[str]:
    """A line for each store that exists, for when a search finds nothing. If none exists, the usual ones are named."""
    stores = all_stores()
    existing = [store for store in stores if os.path.lexists(store.path) or store.paths()]
    names = {detector.format: detector.name for detector in registry.detectors()}
    by_path = {store.path: store for store in reversed(existing or [each for each in stores if each.client_looks_here])}
    lines = []
    for path, store in reversed(by_path.items()):
        owner = f"{names[store.format]}: " if store.format else ""
        lines.append(f"  {path} ({owner}{store.what})")
    return ["Searched:" if existing else "None of these places exists:", *lines]


def edited_settings() -> list[str]:
    """The settings files that `keep` and `hook --install` edit, and beside which they leave backups."""
    retention = (path for cleanup in registry.cleanups().values() for path in cleanup.user_settings())
    return [*retention, *(hook.settings_path() for hook in registry.hooks().values())]


def unreadable_settings() -> list[Failure]:
    """The settings files that exist but cannot be read. A store that one of them names is not searched."""
    problems = {file: problem_with(file) for home in registry.homes() for file in home.settings_files()}
    return [Failure(file, f"ignored: {problem}") for file, problem in problems.items() if problem]
