"""The names of backups, and the undo record that goes with each. The format is in docs/safety.md."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import orjson
from xxhash import xxh3_128

from ..errors import DoctorError
from .source import Source, open_source

VERSION = 1
_NAME = re.compile(r"(.+)\.(\d{1,9})\.td-(?:backup|undo)", re.DOTALL)
_LISTINGS: ContextVar[dict[str, dict[str, set[int]]]] = ContextVar("listings")  # numbers, by folder and name
RECORD_NAME = re.compile(r"(.+)\.(\d+)\.td-undo", re.DOTALL)


def is_ours(path: str) -> bool:
    return path.endswith((".td-backup", ".td-undo"))


def original_of(path: str) -> str:
    """The file that this is a backup of; empty if it is none."""
    return found[1] if (found := re.fullmatch(r"(.+)\.\d+\.td-backup", path, re.DOTALL)) else ""


def all_of(path: str) -> list[str]:
    """The file's backups, oldest first."""
    return [backup for number in _numbers(path) if os.path.exists(backup := _names(path, number)[0])]


class Content(NamedTuple):
    """How a file began. A client may have appended to it since."""

    size: int
    xxh128: str

    @classmethod
    def of(cls, source: Source, size: int) -> Content:
        digest = xxh3_128()
        for block in source.blocks(0, size):
            digest.update(block)
        return cls(size, digest.hexdigest())

    def begins(self, source: Source) -> bool:
        return source.size >= self.size and self == Content.of(source, self.size)


class UndoRecord(NamedTuple):
    path: str
    backup: str
    original: Content
    repaired: Content


@contextmanager
def listing_each_folder_once() -> Iterator[None]:
    """For a run over many files, which would otherwise list their folder once for each."""
    token = _LISTINGS.set({})
    try:
        yield
    finally:
        _LISTINGS.reset(token)


def _numbers(path: str) -> list[int]:
    folder, name = os.path.split(path)
    listings = _LISTINGS.get({})
    if folder not in listings:
        by_name = listings.setdefault(folder, {})
        for found in filter(None, map(_NAME.fullmatch, os.listdir(folder or "."))):
            by_name.setdefault(found[1], set()).add(int(found[2]))
    numbers = sorted(listings[folder].get(name, ()))
    while any(map(os.path.lexists, _names(path, following := max(numbers, default=0) + 1))):  # made since
        numbers.append(following)
    return numbers


def _names(path: str, number: int) -> tuple[str, str]:
    return f"{path}.{number}.td-backup", f"{path}.{number}.td-undo"


def next_names(path: str) -> tuple[str, str]:
    return _names(path, max(_numbers(path), default=0) + 1)


def encode(original: Content, repaired: Content) -> bytes:
    record = {"version": VERSION, "original": original._asdict(), "repaired": repaired._asdict()}
    return orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)


def last_repair(path: str, current: Source) -> UndoRecord:
    """The newest repair that is still in effect."""
    for number in reversed(_numbers(path)):
        backup, name = _names(path, number)
        if not os.path.exists(name) or not os.path.getsize(name):
            continue
        record = _decode(name, backup)
        # Either may be a prefix of the other, and then the longer match tells which the file is.
        longest_first = sorted((record.repaired, record.original), key=lambda content: -content.size)
        match = next((content for content in longest_first if content.begins(current)), None)
        if match is record.repaired:
            return record
        if match is None:
            raise DoctorError(f"it has changed since the repair, and not only at its end; the original is {backup}")
    raise DoctorError("there is no repair to undo")


def _decode(name: str, backup: str) -> UndoRecord:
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
    return UndoRecord(name, backup, original, repaired)
