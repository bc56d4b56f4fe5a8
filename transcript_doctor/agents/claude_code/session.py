"""A Claude Code session as it was read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ...core.entry import Entry
from ...core.session import Session
from .kept import Kept


class Pointer(NamedTuple):
    """The last `last-prompt.leafUuid`."""

    id: str
    explicit: bool  # set by a rewind, with no row written since


class Suspect(NamedTuple):
    """Content that the API may refuse. The reader notes it while the row is in hand, so the rules share its pass."""

    row: Entry
    name: str
    block: int | None = None  # None: the content as a whole


@dataclass(frozen=True, eq=False, kw_only=True)
class ClaudeSession(Session):
    pointer: Pointer | None
    kept: Kept | None  # of the last compaction
    suspects: list[Suspect]
    has_reformatted: bool
    tokens: float  # spent, by the metadata rows
    cost: float
