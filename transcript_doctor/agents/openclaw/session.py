"""OpenClaw's sessions as they were read: from a file, or from the database with what its other tables say."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ...core.entry import Entry
from ...core.session import Origin
from ...values import Record, string
from ..pi.session import FIRST_FORK_FLAG, PiSession
from . import side_files
from .runs import Run

UNSENT = FIRST_FORK_FLAG  # a message that OpenClaw shows but keeps from the model
RESET = UNSENT << 1

UNPACKABLE = b"(a row that does not decompress)"  # the line that takes such a row's place


class Listed(NamedTuple):
    """An entry in OpenClaw's list of sessions."""

    key: str = ""  # such as `agent:main:main`
    entry: Record = {}  # noqa: RUF012  (its counters and settings; empty if the key has moved on)
    successor: str = ""  # the session that the key leads to instead


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredOrigin(Origin):
    """A session in the database, with one line for each event."""

    listed: Listed
    runs: Sequence[Run] = ()
    is_cold: bool = False
    schema_version: int = 0  # the database's `user_version`
    # The index that turns are built from; None if OpenClaw will rebuild it first. The reader turns its lines into ids,
    # which still hold once a planned repair has moved the lines.
    active_lines: Sequence[int] | None = None
    active_ids: Sequence[str] | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class ClawSession(PiSession):
    resends_after_errors = True

    @cached_property
    def listed(self) -> Listed:
        return Listed(*side_files.index_entry(self.path, self.id))

    @cached_property
    def runs(self) -> Sequence[Run]:
        return side_files.runs(self.path, self.id)

    def given_title(self) -> str:
        entry = self.listed.entry
        return self.title or string(entry.get("label")) or string(entry.get("displayName"))


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredSession(ClawSession):
    origin: StoredOrigin
    new_roots: dict[Entry, Entry]  # rows with a null parent in mid-session, and the tip when each was written

    @cached_property
    def listed(self) -> Listed:
        return self.origin.listed

    @cached_property
    def runs(self) -> Sequence[Run]:
        return self.origin.runs
