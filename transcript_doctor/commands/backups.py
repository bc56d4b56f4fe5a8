"""`backups`: list our backups, and remove the old ones that hold nothing of their own."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..errors import DoctorError, Failure, reason
from ..sessions import discover
from ..sessions.resolve import Resolver
from ..sessions.stores import all_stores, edited_settings, paths_of
from ..storage import backups
from ..storage.backup_text import holds_more
from ..storage.source import open_source
from ..storage.stranded import stranded_records
from ..system.writers import has_writer


class Backup(NamedTuple):
    path: str
    of: str
    size: int
    time: float  # when it was made
    kept_because: str = ""  # set if it is old enough to be pruned, but must stay


class Inventory(NamedTuple):
    backups: list[Backup]  # newest first
    failures: list[Failure]
    removed: Sequence[Backup] = ()


def find_backups(names: Sequence[str]) -> Inventory:
    """The backups in these folders and of these files or sessions. With no names, all that we know where to find."""
    resolver, paths, failures = Resolver(), [], []
    for name in names:
        target = None if os.path.lexists(name) else resolver.by_id(name)
        path = (backups.original_of(target.path) or target.path) if target else name
        if not (target or os.path.lexists(path) or _backups_of(path)):
            failures.append(Failure(name, "no such file, and no session has that id"))
        paths.append(path)
    found = []
    for path in _backup_files(paths or [*paths_of(all_stores()), *edited_settings()], failures):
        try:
            found.append(Backup(path, backups.original_of(path), os.path.getsize(path), backups.time_made(path)))
        except OSError as error:
            failures.append(Failure(path, reason(error)))
    return Inventory(sorted(found, key=lambda backup: -backup.time), failures)


def _backup_files(paths: Sequence[str], failures: list[Failure]) -> Iterable[str]:
    folders = [path for path in paths if os.path.isdir(path)]
    files, unreadable = discover.find_all(folders, backups.original_of)
    failures += unreadable
    for path in (path for path in paths if path not in folders):
        files += [path] if backups.original_of(path) and os.path.isfile(path) else _backups_of(path)
    return {os.path.realpath(file): os.path.abspath(file) for file in files}.values()


def _backups_of(path: str) -> list[str]:
    with suppress(FileNotFoundError, NotADirectoryError):
        return backups.all_of(os.path.realpath(path))
    return []


def prune(inventory: Inventory, made_before: float, dry_run: bool) -> Inventory:
    """Remove each backup that was made before that time, with its undo record, unless the backup must stay."""
    settings = set(map(os.path.realpath, edited_settings()))
    kept, removed, failures = [], [], list(inventory.failures)
    for backup in inventory.backups:
        if backup.time > made_before:
            kept.append(backup)
            continue
        try:
            if why := _reason_to_keep(backup, is_settings=os.path.realpath(backup.of) in settings):
                kept.append(backup._replace(kept_because=why))
                continue
            if not dry_run:
                _remove(backup.path)
            removed.append(backup)
        except (OSError, DoctorError) as error:
            kept.append(backup)
            failures.append(Failure(backup.path, f"not removed: {reason(error)}"))
    return Inventory(kept, failures, removed)


def _reason_to_keep(backup: Backup, is_settings: bool) -> str:
    """Empty if the backup may go. Where the file itself is gone, the newest backup takes its place."""
    is_gone = not os.path.isfile(backup.of)
    later = [backup.path, *backups.all_of(backup.of)][-1] if is_gone else backup.of
    if os.path.realpath(later) == os.path.realpath(backup.path):
        return "it is the last copy"
    record = backups.record_of(backup.path)
    if os.path.exists(record) and record not in (each.path for each in backups.readable_records(backup.of)):
        return "its undo record cannot be read"
    if is_settings:
        return ""
    with open_source(backup.path) as old, open_source(later) as new:
        if has_writer(old.file, backup.path):
            return "a client still has it open"
        # Putting a stranded line back may need the later backups too, so all of the file's backups stay.
        if not is_gone and stranded_records(backup.of, new, lambda _: True):
            return "a line was stranded during a repair; `repair` puts it back"
        return "it holds text that the session lacks" if holds_more(old, new) else ""


def _remove(backup: str) -> None:
    """The record goes first, so that a kill in between leaves no record that promises a missing backup."""
    with suppress(FileNotFoundError):
        os.unlink(backups.record_of(backup))
    os.unlink(backup)
