"""Find the records that a client appended to the old file during a repair, and that never reached the new one.

The backup is the old file itself, under a second name. Its undo record says how long the file was when we read it, so
whatever lies past that point was appended later. A repair copies such lines to the new file, unless it is killed first
or the client writes only after the repair has ended.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import NamedTuple

from ..errors import DoctorError
from ..values import Record
from . import backups
from .lines import read_rows
from .source import Source, open_source
from .status import note_content, real_path

IsRow = Callable[[Record], bool]


class Stranded(NamedTuple):
    backup: str
    records: dict[bytes, Record]  # by their bytes, without the line end; in the order written
    offset: int | None  # where they belong in the transcript; None if a later repair has moved that place


def stranded_records(path: str, current: Source, is_row: IsRow) -> list[Stranded]:
    """For each backup of the file, the appended records that no later version of the file holds."""
    path, found = real_path(path), []
    for undo in backups.readable_records(path):
        note_content(undo.backup)
        with suppress(OSError, DoctorError), ExitStack() as opened:
            if os.path.getsize(undo.backup) <= undo.original.size:
                continue
            names = backups.all_of(path)
            backup, *later = (opened.enter_context(open_source(name)) for name in names[names.index(undo.backup) :])
            records = dict(appended_records(backup, undo.original.size, is_row))
            for version in (*later, current):
                for _, _, raw, _, _ in read_rows(version, [], is_row) if records else ():
                    records.pop(raw.strip(), None)
            if not records or not undo.original.is_prefix_of(backup):
                continue
            if undo.repaired.is_prefix_of(current):
                found.append(Stranded(undo.backup, records, undo.repaired.size))
            # If no version begins as the repair left the file, someone has edited it and may have removed the records.
            elif any(map(undo.repaired.is_prefix_of, later)):
                found.append(Stranded(undo.backup, records, None))
    return found


def appended_records(backup: Source, size: int, is_row: IsRow) -> Iterator[tuple[bytes, Record]]:
    """The whole records that end past `size`. The first may have been half written when the repair read the file."""
    for _, start, raw, record, _ in read_rows(backup, [], is_row) if backup.size > size else ():
        if start + len(raw.rstrip()) > size:
            yield raw.strip(), record
