"""How an agent declares the places that may hold its sessions."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from ..system.folders import folder_from


class Store(NamedTuple):
    """A place that may hold an agent's sessions. It need not exist."""

    path: str  # a folder, or a database
    what: str  # in a few words, such as "the default folder"
    # Empty if the client looks here when it is started from this shell. Otherwise a clause that says when it does,
    # such as "looks there only when CODEX_HOME is not set".
    unseen: str = ""
    is_archive: bool = False  # An archive is searched, but it is scanned or repaired only if the user names it.
    # If only some parts of the folder hold sessions, a pattern for each, such as "*/chats". No other part is read.
    parts: tuple[str, ...] = ()
    format: str = ""  # filled in by `sessions.stores.all_stores`

    @property
    def client_looks_here(self) -> bool:
        return not self.unseen

    def paths(self) -> list[str]:
        """The folders and files to read. One that may not be opened is included, so that the reader reports it."""
        if not self.parts:
            return list(_matching(self.path, []))
        return list(dict.fromkeys(path for part in self.parts for path in paths_matching(self.path, part)))


class Layout(NamedTuple):
    """A folder that is laid out as a store, whether or not an agent declares it."""

    store: str  # what the store's `path` would be
    variable: str  # the environment variable that moves the store
    value: str  # the value that makes the client look here; empty if no value does

    @classmethod
    def of(cls, store: str, variable: str, *inside: str) -> Layout:
        """For a client that keeps its store at the path `inside`, below the folder that the variable names."""
        tail = "".join(os.sep + name for name in inside)
        return cls(store, variable, store.removesuffix(tail) if store.endswith(tail) else "")


class KnowsLayout(ABC):
    """An ability of a `Home` whose client finds a session only in its store, so that `rescue` must write there."""

    @abstractmethod
    def layout_around(self, path: str) -> Layout | None:
        """The folder around the file that is laid out as a store; None for a loose file."""


def moved_by(variable: str, default: str, *inside: str, parts: tuple[str, ...] = ()) -> list[Store]:
    """The store in the folder that an environment variable names, if it is set, and the one in the default folder."""
    usual = Store(os.path.join(os.path.normpath(os.path.expanduser(default)), *inside), "the default folder")
    stores = overridden([usual], variable, folder_from(variable, ""), *inside)
    return [store._replace(parts=parts) for store in stores]


def overridden(stores: Sequence[Store], name: str, folder: str, *inside: str) -> list[Store]:
    """If the variable or setting of this name gives a folder, the client looks there and no longer in `stores`."""
    unseen = f"looks there only when {name} is not set" if folder else ""
    return [*named_by(name, folder, *inside), *(store._replace(unseen=store.unseen or unseen) for store in stores)]


def named_by(name: str, folder: str, *inside: str) -> list[Store]:
    """The store in the folder that a variable or a setting gives; none if `folder` is empty."""
    return [Store(os.path.join(os.path.expanduser(folder), *inside), f"the folder that {name} names")] if folder else []


def paths_matching(folder: str, pattern: str) -> Iterator[str]:
    """Like `glob`, except that a folder which may not be opened is given itself, and not passed over in silence."""
    return _matching(folder, pattern.split("/"))


def _matching(path: str, patterns: Sequence[str]) -> Iterator[str]:
    try:
        if not patterns:
            os.stat(path)
            yield path
            return
        pattern, *rest = patterns
        names = (
            [name for name in sorted(os.listdir(path)) if fnmatchcase(name, pattern)] if "*" in pattern else [pattern]
        )
    except PermissionError:
        yield path
    except (OSError, ValueError):
        return
    else:
        for name in names:
            yield from _matching(os.path.join(path, name), rest)
