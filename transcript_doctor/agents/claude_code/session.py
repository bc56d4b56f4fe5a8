"""A Claude Code session as it was read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ...core.session import Session
from .kept import Kept


class Pointer(NamedTuple):
    """The row from which to resume, as the `leafUuid` of the last `last-prompt` record names it."""

    id: str
    explicit: bool  # set by a rewind, with no row written since


@dataclass(frozen=True, eq=False, kw_only=True)
class ClaudeSession(Session):
    pointer: Pointer | None
    kept: Kept | None  # the rows that the last compaction keeps
    has_suspects: bool  # whether any row has the flag SUSPECT
    has_reformatted: bool
    has_generated_title: bool  # The client makes one only from a prompt.
    tokens: float  # the tokens spent, according to the metadata rows
    cost: float
