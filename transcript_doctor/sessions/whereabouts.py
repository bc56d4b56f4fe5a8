"""Whether a session lies where its client looks, and where it would have to lie."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from .. import registry
from ..adapter.home import Note, Summary
from ..adapter.stores import KnowsLayout, Store
from ..system.paths import is_windows_path, local_path, windows_path


class Placement(NamedTuple):
    path: str  # The new session is placed as if the old one lay at this path.
    notes: Sequence[str] = ()
    prefix: Sequence[str] = ()  # the words that must go before the client's command


class Whereabouts:
    """Tells which store a session lies in. It remembers the stores' folders, so make one for each command."""

    def __init__(self, stores: Sequence[Store]) -> None:
        self.stores = stores
        self._folders = cache(_folders_of)
        self._real = cache(os.path.realpath)

    def unseen_store(self, summary: Summary) -> Store | None:
        """The store that holds the session, if the client does not look there. A loose file lies in no store."""
        own = [store for store in self.stores if store.format == summary.format]
        if holders := self.stores_holding(summary):
            return None if any(store.client_looks_here for store in holders) else holders[0]
        # A folder that nobody declared, such as a backup, is the wrong place only if the client has a right one.
        home = registry.agent_for(summary.format).home
        layout = home.layout_around(summary.path) if isinstance(home, KnowsLayout) else None
        has_right_place = any(store.client_looks_here and self._folders(store) for store in own)
        if not (layout and has_right_place) or is_of_windows_client(summary.project, summary.path):
            return None
        unseen = f"looks there only with {layout.variable}={layout.value}" if layout.value else "does not look there"
        return Store(layout.store, "another folder", unseen, format=summary.format)

    def stores_holding(self, summary: Summary) -> list[Store]:
        """The declared stores of the session's agent in which the session lies, directly or through a link."""
        folder, name = os.path.split(os.path.abspath(summary.path))
        names = [os.path.normcase(os.path.join(each, name, "")) for each in (folder, self._real(folder))]
        own = (store for store in self.stores if store.format == summary.format)
        return [store for store in own if any(each.startswith(self._folders(store)) for each in names)]

    def place_for_copy(self, summary: Summary) -> Placement:
        """Where `rescue` must put the new session that it makes from this one, so that the client finds it."""
        agent = registry.agent_for(summary.format)
        if not (layout := agent.home.layout_around(summary.path) if isinstance(agent.home, KnowsLayout) else None):
            return Placement(summary.path)
        if store := self.unseen_store(summary):
            active = next(each for each in self.stores if each.format == summary.format and each.client_looks_here)
            path = os.path.join(os.path.abspath(active.path), os.path.relpath(summary.path, layout.store))
            return Placement(path, [f"the old one lies in {store.path}, and {agent.name} {store.unseen}"])
        if self.stores_holding(summary) or is_of_windows_client(summary.project, summary.path) or not layout.value:
            return Placement(summary.path)
        # The client has no store on this machine, so the new session stays where it is, and the command points there.
        return Placement(summary.path, prefix=["env", f"{layout.variable}={layout.value}"])

    def note_on(self, summary: Summary) -> Note | None:
        agent = registry.agent_for(summary.format)
        if agent.home.is_archive(summary.path):
            message = f"{agent.name} has set this file aside and does not load it; `rescue` makes a session of it"
            return Note("archived", message, ["rescue"])
        if not (store := self.unseen_store(summary)):
            return None
        message = f"it lies in {store.what}, {store.path}, and {agent.name} {store.unseen}"
        if not isinstance(agent.home, KnowsLayout):
            return Note("other-folder", message)
        has_project = os.path.isdir(local_path(summary.project))
        command = ["rescue"] if has_project else ["rescue", "--project", "."]
        return Note("other-folder", f"{message}; `rescue` writes a copy where it looks now", command)


def is_of_windows_client(project: str, path: str) -> bool:
    """Seen from WSL, a session on a Windows drive belongs to a client on Windows, whose stores we do not know."""
    return is_windows_path(project) and bool(windows_path(os.path.realpath(path)))


def _folders_of(store: Store) -> tuple[str, ...]:
    """The store's existing paths, each also by its real name. All end with a separator, to be used as prefixes."""
    names = {name for path in store.paths() for name in (os.path.abspath(path), os.path.realpath(path))}
    return tuple(os.path.normcase(os.path.join(name, "")) for name in names)
