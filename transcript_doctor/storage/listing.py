"""Which files of our own lie in a folder: backups, undo records and temporary files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from ..observations import observed
from .remembering import while_unchanged

TEMPORARY_PREFIX, TEMPORARY_SUFFIX = ".transcript-doctor-", ".tmp"

_BACKUP_OR_RECORD = r"(?s)(.+)\.(\d{1,9})\.td-(?:backup|undo)"
_TEMPORARY = rf"{re.escape(TEMPORARY_PREFIX)}(\d{{1,10}})-\w+{re.escape(TEMPORARY_SUFFIX)}"


class Listing(NamedTuple):
    backup_numbers: dict[str, set[int]]  # by the name of the file that was backed up
    temporaries: dict[str, int]  # the id of the process that created each, by name
    symlinks: set[str]  # the backups of a symlink lie beside its target


_LISTINGS: ContextVar[dict[str, Listing]] = ContextVar("listings")


@contextmanager
def listing_each_folder_once() -> Iterator[None]:
    """Reuse each folder's first listing inside the block, or a run over many files would list it once for each."""
    token = _LISTINGS.set({})
    try:
        yield
    finally:
        _LISTINGS.reset(token)


def listing_of(folder: str) -> Listing:
    listings = _LISTINGS.get({})
    if folder not in listings:
        listings[folder] = _list(folder)
    return listings[folder]


@observed
def may_have_backups(path: str) -> bool:
    """A scan asks this about every file, so the answer costs one `stat` for as long as the folder is unchanged."""
    folder, name = os.path.split(path)
    try:
        listing = _list_while_unchanged(folder or ".") if _LISTINGS.get(None) is None else listing_of(folder)
    except (OSError, ValueError):
        return False
    return name in listing.backup_numbers or name in listing.symlinks


def _list(folder: str) -> Listing:
    listing = Listing({}, {}, set())
    with os.scandir(folder or ".") as entries:
        for entry in entries:
            name = entry.name
            if ".td-" in name and (found := re.fullmatch(_BACKUP_OR_RECORD, name)):
                listing.backup_numbers.setdefault(found[1], set()).add(int(found[2]))
            elif name.startswith(TEMPORARY_PREFIX) and (found := re.fullmatch(_TEMPORARY, name)):
                listing.temporaries[name] = int(found[1])
            elif entry.is_symlink():
                listing.symlinks.add(name)
    return listing


_list_while_unchanged = while_unchanged(_list)
