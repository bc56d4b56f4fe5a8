"""A Claude Code session as it was read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ...core.session import Session
from .kept import Kept


class Pointer(NamedTuple):
    """The last `last-prompt.leafUuid`."""

    id: str
    explicit: bool  # set by a rewind, with no row written since


@dataclass(frozen=True, eq=False, kw_only=True)
class ClaudeSession(Session):
    pointer: Pointer | None
    kept: Kept | None  # of the last compaction
    has_suspects: bool  # rows flagged SUSPECT
    has_reformatted: bool
    has_generated_title: bool  # The client makes one only from a prompt.
    tokens: float  # spent, by the metadata rows
    cost: float
