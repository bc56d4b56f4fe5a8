"""A Codex folder: how rollouts are named, and how one is found from another."""

from __future__ import annotations

import os
from contextlib import ExitStack, suppress
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from ...errors import DoctorError
from ...observations import observed
from ...patterns import lazy_pattern
from ...storage.lines import read_rows
from ...storage.remembering import while_unchanged
from ...storage.side_files import names_in
from ...storage.source import BLOCK, MAX_UNPACKED, Source, open_source
from ...values import UUID_PATTERN, Record, dig, string
from .detect import is_row
from .numbering import Anchor

FOLDERS = ("sessions", "archived_sessions")
_NAME = lazy_pattern(rf"rollout-([\dT-]{{19}})-({UUID_PATTERN.pattern})(?:_({UUID_PATTERN.pattern}))?\.jsonl(?:\.zst)?")
_DEPTH = 3  # year, month and day


class Name(NamedTuple):
    time: str
    thread: str
    rollout: str  # the thread's id, or a new one for each segment that a revert began

    def follows(self, other: Name) -> bool:
        """Whether this rollout is a later segment of the same thread as `other`."""
        if self.thread != other.thread or self.rollout == self.thread:
            return False
        return other.rollout == other.thread or self.rollout > other.rollout  # the ids begin with the time


def name_of(path: str) -> Name | None:
    found = _NAME.fullmatch(os.path.basename(path))
    return Name(found[1], found[2], found[3] or found[2]) if found else None


@observed
def home_of(path: str) -> str:
    """The Codex folder that the rollout lies in; empty for a copy that lies elsewhere."""
    for resolve in (os.path.abspath, os.path.realpath):
        folder = resolve(path)
        for _ in range(_DEPTH + 1):
            folder = os.path.dirname(folder)
            if os.path.basename(folder) in FOLDERS:
                return os.path.dirname(folder)
    return ""


@observed
def find_rollout(id: str, near: str) -> str:
    """The path of the rollout with that id; empty if there is none."""
    return next((found[id] for found in map(_rollouts_in, _folders_near(near)) if id in found), "")


def rollouts_near(path: str) -> list[str]:
    """The paths of all rollouts in the same Codex folder."""
    return [rollout for folder in _folders_near(path) for rollout in _rollouts_in(folder).values()]


@observed
def cuts_into(id: str, near: str) -> list[Anchor]:
    """Where other rollouts end their inheritance from the one with that id."""
    return [cut for cuts in map(_cuts_in, _folders_near(near)) for cut in cuts.get(id, ())]


@observed
def last_segment(home: str, thread: str) -> Name | None:
    """The thread's newest segment, if the thread was reverted."""
    return _last_segments(home).get(thread)


@cache
def _last_segments(home: str) -> dict[str, Name]:
    paths = (path for folder in _folders_of(home) for path in _rollouts_in(folder).values())
    names = sorted(filter(None, map(name_of, paths)), key=attrgetter("rollout"))
    return {name.thread: name for name in names if name.rollout != name.thread}


def _folders_near(path: str) -> list[str]:
    """The session folders of the file's Codex folder; for a file elsewhere, only the folder that holds it."""
    return _folders_of(home) if (home := home_of(path)) else [os.path.dirname(os.path.abspath(path))]


def _folders_of(home: str) -> list[str]:
    level = [os.path.join(home, top) for top in FOLDERS]
    folders = list(level)
    for _ in range(_DEPTH):
        level = [inner for folder in level for inner in _dated_folders_in(folder)]
        folders += level
    return folders


@while_unchanged
def _dated_folders_in(folder: str) -> list[str]:
    return [os.path.join(folder, name) for name in names_in(folder) if name.isdigit()]


@while_unchanged
def _rollouts_in(folder: str) -> dict[str, str]:
    """Paths by rollout id. A plain file wins over its compressed copy."""
    files = reversed(names_in(folder))
    return {name.rollout: os.path.join(folder, file) for file in files if (name := name_of(file))}


@while_unchanged
def _cuts_in(folder: str) -> dict[str, list[Anchor]]:
    cuts: dict[str, list[Anchor]] = {}
    for path in _rollouts_in(folder).values():
        id, cut = base_in(links_of(path).get("history_base"))
        if cut:
            cuts.setdefault(id, []).append(cut)
    return cuts


def base_in(link: object) -> tuple[str, Anchor | None]:
    """The rollout id and the cut that a `history_base` names."""
    return string(dig(link, "thread_id")), Anchor.of(dig(link, "end_byte_offset"), dig(link, "end_ordinal_exclusive"))


def open_rollout(path: str, files: ExitStack, limit: int = MAX_UNPACKED) -> Source:
    """Open a rollout until `files` is closed. Of a compressed rollout, only about `limit` bytes are unpacked."""
    source = files.enter_context(open_source(path))
    if not path.endswith(".zst"):
        return source
    from ...storage.compressed import open_unpacked

    return files.enter_context(open_unpacked(source, limit))


@while_unchanged
def links_of(path: str) -> Record:
    """What a rollout's header says of other threads: `history_base` and `source`."""
    with suppress(OSError, DoctorError), ExitStack() as files:
        for *_, record, _ in read_rows(open_rollout(path, files, BLOCK), [], is_row, BLOCK):
            return {key: dig(record, "payload", key) for key in ("history_base", "source")}
    return {}
