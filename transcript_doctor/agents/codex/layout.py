"""A Codex folder: how rollouts are named, and how one is found from another."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import cache, lru_cache, wraps
from typing import NamedTuple, TypeVar

from ...errors import DoctorError
from ...storage.lines import read_rows
from ...storage.side_files import names_in
from ...storage.source import BLOCK, FileSource, Source, open_source
from ...values import UUID_PATTERN, Record, dig

T = TypeVar("T")

FOLDERS = ("sessions", "archived_sessions")
_NAME = re.compile(rf"rollout-([\dT-]{{19}})-({UUID_PATTERN.pattern})(?:_({UUID_PATTERN.pattern}))?\.jsonl(?:\.zst)?")
_MAX_UNPACKED = 1 << 30


class Name(NamedTuple):
    time: str
    thread: str
    rollout: str  # the thread's id, or a new one for each segment that a revert began

    def follows(self, other: Name) -> bool:
        """Whether it is a later segment of the same thread."""
        if self.thread != other.thread or self.rollout == self.thread:
            return False
        return other.rollout == other.thread or self.rollout > other.rollout  # the ids begin with the time


def name_of(path: str) -> Name | None:
    found = _NAME.fullmatch(os.path.basename(path))
    return Name(found[1], found[2], found[3] or found[2]) if found else None


def home_of(path: str) -> str:
    """The Codex folder that the rollout lies in; empty for a copy that lies elsewhere."""
    for resolve in (os.path.abspath, os.path.realpath):
        folder = resolve(path)
        for _ in range(4):  # year, month and day lie between
            folder = os.path.dirname(folder)
            if os.path.basename(folder) in FOLDERS:
                return os.path.dirname(folder)
    return ""


def neighbours(path: str) -> Iterator[tuple[Name, str]]:
    """The rollouts of the same Codex folder, or else those beside the file."""
    if home := home_of(path):
        return _rollouts_in(home)
    folder = os.path.dirname(os.path.abspath(path))
    return _named(folder, names_in(folder))


def _rollouts_in(home: str) -> Iterator[tuple[Name, str]]:
    for top in FOLDERS:
        for folder, _, files in os.walk(os.path.join(home, top)):
            yield from _named(folder, sorted(files))


def _named(folder: str, files: list[str]) -> Iterator[tuple[Name, str]]:
    return ((name, os.path.join(folder, file)) for file in files if (name := name_of(file)))


@cache
def _paths_by_id(home: str) -> dict[str, str]:
    return {name.rollout: path for name, path in reversed(list(_rollouts_in(home)))}


def find_rollout(id: str, near: str) -> str:
    """The path of the rollout with that id; empty if there is none."""
    known = _paths_by_id(home).get(id, "") if (home := home_of(near)) else ""
    if os.path.isfile(known):
        return known
    return next((path for name, path in neighbours(near) if name.rollout == id), "")


@cache
def last_segments(home: str) -> dict[str, Name]:
    """For each thread that was reverted, its newest segment."""
    names = sorted(name for path in _paths_by_id(home).values() if (name := name_of(path)))
    return {name.thread: name for name in names if name.rollout != name.thread}


def open_rollout(path: str, files: ExitStack, limit: int = _MAX_UNPACKED) -> Source:
    """Its lines. Of a compressed one, only about `limit` bytes."""
    source = files.enter_context(open_source(path))
    if not path.endswith(".zst"):
        return source
    from tempfile import SpooledTemporaryFile

    from ...storage.compressed import decompress

    unpacked = files.enter_context(SpooledTemporaryFile(32 << 20))  # noqa: SIM115  (the stack closes it)
    source.file.seek(0)
    decompress(source.file, unpacked, limit)
    return FileSource(unpacked)


def while_unchanged(read: Callable[[str], T]) -> Callable[[str], T]:
    """Keep what was read from a file, or a database with its log, until it changes. Every rollout asks again."""

    @lru_cache(maxsize=1 << 14)
    def remembered(path: str, *_stamps: object) -> T:
        return read(path)

    @wraps(read)
    def current(path: str) -> T:
        return remembered(path, _stamp(path), path.endswith(".sqlite") and _stamp(path + "-wal"))

    return current


def _stamp(path: str) -> object:
    with suppress(OSError, ValueError):
        status = os.stat(path)
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None


@while_unchanged
def links_of(path: str) -> Record:
    """What a rollout's header says of other threads: `history_base` and `source`."""
    with suppress(OSError, DoctorError), ExitStack() as files:
        for *_, record, _ in read_rows(open_rollout(path, files, BLOCK), [], is_row, BLOCK):
            return {key: dig(record, "payload", key) for key in ("history_base", "source")}
    return {}


def is_row(record: Record) -> bool:
    return "timestamp" in record and isinstance(record.get("type"), str) and isinstance(record.get("payload"), dict)
