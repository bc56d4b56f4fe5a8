"""Turn the paths that a user gives into the list of files to read."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator

from .. import registry
from ..adapter.stores import Store
from ..errors import Failure
from .stores import all_stores, paths_of

STANDARD_INPUT = "-"  # the PATH that stands for it on the command line
_SUFFIXES = (".jsonl", ".json", ".jsonl.zst", ".jsonl.gz", ".json.gz", ".sqlite")
_SKIPPED_FOLDERS = (".git", "node_modules")


def may_be_transcript(name: str) -> bool:
    """Many programs end the name of a database with `.db`, so such a file counts only under an agent's name for it."""
    if name.endswith(".db"):
        return any(detector.is_database_name(name) for detector in registry.detectors())
    return name.lower().endswith(_SUFFIXES)


def may_hold_a_session(name: str) -> bool:
    """A search also reads our backups and the clients' archives, which a scan of a folder passes over."""
    if may_be_transcript(name) or name.endswith(".td-backup"):
        return True
    return ".jsonl." in name and any(home.is_archive(name) for home in registry.homes())


def checked_stores() -> list[Store]:
    """The stores that `scan` and `repair` read if they are given no path: all but the archives."""
    return [store for store in all_stores() if not store.is_archive]


def default_paths() -> list[str]:
    return paths_of(checked_stores())


def find(
    paths: Iterable[str], excluded: Callable[[str], bool], wanted: Callable[[str], object] = may_be_transcript
) -> tuple[list[str], list[Failure]]:
    """The named files, the files in the named folders whose names are `wanted`, and the folders that cannot be read.

    Each file is listed once, however many links lead to it.
    """
    files: dict[str, str] = {}  # the path by which each file was first reached, by its real path
    failures: list[Failure] = []
    entered: set[str] = set()
    for path in paths:
        found = (
            _walk(path, excluded, wanted, entered, failures)
            if os.path.isdir(path)
            else [(os.path.realpath(path), path)]
        )
        for real, file in found:
            if not excluded(file):
                files.setdefault(real, file)
    return list(files.values()), failures


def find_all(paths: Iterable[str], wanted: Callable[[str], object]) -> tuple[list[str], list[Failure]]:
    """Like `find`, for a search that the configuration's `exclude` does not apply to."""
    return find(paths, lambda _: False, wanted)


def _walk(
    top: str,
    excluded: Callable[[str], bool],
    wanted: Callable[[str], object],
    entered: set[str],
    failures: list[Failure],
) -> Iterator[tuple[str, str]]:
    """Yield the real path and the path as reached of each wanted file below `top`, in the order of their names."""
    # Each folder carries its real path along, because resolving every path from the root is slow in a deep tree.
    pending = [(top, os.path.realpath(top))]
    while pending:
        folder, real = pending.pop()
        if real in entered or excluded(folder):
            continue
        entered.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            failures.append(Failure(folder, error.strerror or "cannot be read"))
            continue
        folders = []
        for entry in entries:
            path = entry.name if folder == "." else entry.path
            # Unlike the entry's own methods, those of os.path do not raise on a symlink loop.
            if os.path.isdir(path) if entry.is_symlink() else entry.is_dir():
                if entry.name not in _SKIPPED_FOLDERS:
                    folders.append(
                        (path, os.path.realpath(path) if entry.is_symlink() else os.path.join(real, entry.name))
                    )
            elif wanted(entry.name):
                if not entry.is_symlink() and entry.is_file():
                    yield os.path.join(real, entry.name), path
                elif os.path.isfile(path):
                    yield os.path.realpath(path), path
        pending += reversed(folders)
