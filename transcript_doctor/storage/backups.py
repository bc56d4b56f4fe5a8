"""The names of backups, and the undo record that goes with each. The format is in docs/safety.md."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import orjson
from xxhash import xxh3_128

from ..errors import DoctorError
from ..observations import observed
from ..patterns import lazy_pattern
from .listing import listing_of
from .source import Source, open_source
from .status import exists, note_content

VERSION = 1
RECORD_NAME = lazy_pattern(r"(.+)\.(\d+)\.td-undo", re.DOTALL)


def is_ours(path: str) -> bool:
    return path.endswith((".td-backup", ".td-undo"))


def original_of(path: str) -> str:
    """The path of the file that `path` is a backup of, or an empty string if `path` is not a backup."""
    return found[1] if (found := re.fullmatch(r"(.+)\.\d+\.td-backup", path, re.DOTALL)) else ""


def transcript_of(path: str) -> str:
    """For a backup or an undo record, the file that it belongs to, which may be gone. Otherwise the path itself."""
    return path.rsplit(".", 2)[0] if is_ours(path) else path


def all_of(path: str) -> list[str]:
    """The file's backups, oldest first."""
    return [backup for number in _numbers(path) if exists(backup := _names(path, number)[0])]


def record_of(backup: str) -> str:
    """The path of the undo record that goes with the backup. It may not exist."""
    return backup.removesuffix(".td-backup") + ".td-undo"


def time_made(backup: str) -> float:
    """A backup has the original's mtime, so its undo record tells when it was made.

    After `undo` has removed the record, the time of the backup's last change of status stands in for it.
    """
    with suppress(FileNotFoundError):
        return os.path.getmtime(record_of(backup))
    return os.path.getctime(backup)


class Content(NamedTuple):
    """The size and hash of a file at the time of a repair. A client may have appended to the file since."""

    size: int
    xxh128: str

    @classmethod
    def of(cls, source: Source, size: int) -> Content:
        digest = xxh3_128()
        for block in source.blocks(0, size):
            digest.update(block)
        return cls(size, digest.hexdigest())

    def is_prefix_of(self, source: Source) -> bool:
        return source.size >= self.size and self == Content.of(source, self.size)


class UndoRecord(NamedTuple):
    path: str
    backup: str
    original: Content
    repaired: Content
    is_undoable: bool  # False if the backup was only meant to last until the end of the write


def next_names(path: str) -> tuple[str, str]:
    """The paths of the file's next backup and of its undo record."""
    return _names(path, max(_numbers(path), default=0) + 1)


def encode(original: Content, repaired: Content, is_undoable: bool) -> bytes:
    record = {"version": VERSION, "original": original._asdict(), "repaired": repaired._asdict()}
    return orjson.dumps(record if is_undoable else record | {"undoable": False}, option=orjson.OPT_APPEND_NEWLINE)


def readable_records(path: str) -> Iterator[UndoRecord]:
    """The file's undo records, oldest first, less any that cannot be read."""
    for number in _numbers(path):
        with suppress(OSError, DoctorError):
            yield _read_record(path, number)


def last_repair(path: str, current: Source) -> UndoRecord:
    """The record of the newest repair that is still in effect."""
    for number in reversed(_numbers(path)):
        _, name = _names(path, number)
        note_content(name)
        # An empty record is from a repair that was killed before it replaced the file.
        if not os.path.exists(name) or not os.path.getsize(name):
            continue
        record = _read_record(path, number)
        if not record.is_undoable:
            continue
        # One version may be a prefix of the other. The longer one that matches is the one that the file holds.
        longest_first = sorted((record.repaired, record.original), key=lambda content: -content.size)
        match = next((content for content in longest_first if content.is_prefix_of(current)), None)
        if match is record.repaired:
            return record
        if match is None:
            raise DoctorError(
                f"the file has changed since the repair, and not only at its end; the original is {record.backup}"
            )
    raise DoctorError("there is no repair to undo")


@observed
def _numbers(path: str) -> list[int]:
    folder, name = os.path.split(path)
    numbers = sorted(listing_of(folder).backup_numbers.get(name, ()))
    # The listing may be from the start of the run, so look for backups that were made since.
    while any(map(os.path.lexists, _names(path, following := max(numbers, default=0) + 1))):
        numbers.append(following)
    return numbers


def _names(path: str, number: int) -> tuple[str, str]:
    return f"{path}.{number}.td-backup", f"{path}.{number}.td-undo"


def _read_record(path: str, number: int) -> UndoRecord:
    backup, name = _names(path, number)
    with open_source(name) as source:
        text = source.read(0, 1 << 16)
    try:
        record = orjson.loads(text)
        if record["version"] != VERSION:
            raise DoctorError(f"{name} has a format that only a later transcript-doctor reads")
        original, repaired = (
            Content(int(record[key]["size"]), record[key]["xxh128"]) for key in ("original", "repaired")
        )
    except (ValueError, KeyError, TypeError):
        raise DoctorError(f"{name} is damaged; the original is {backup}") from None
    return UndoRecord(name, backup, original, repaired, record.get("undoable") is not False)
