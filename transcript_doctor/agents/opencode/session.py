"""An OpenCode session as it was read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ...core.entry import FIRST_FORMAT_FLAG, Entry
from ...core.session import Session
from ...values import Record

UNSTORED = FIRST_FORMAT_FLAG  # The store has lost the message, so the client does not send it.
CRASHES = UNSTORED << 1  # The client makes no request if this message is among those to be sent.
HAS_MEDIA = UNSTORED << 2
HAS_BLANK_TEXT = UNSTORED << 3


class Summarising(NamedTuple):
    """A compaction that the client takes for finished."""

    request: Entry  # the message that asked for the summary; in generation 2, the summary itself
    summary: Entry
    tail: str  # the id of the first earlier message that is sent along with the summary; empty if none is
    is_empty: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class OpenCodeSession(Session):
    header: Record  # as `assembly.py` describes it
    generation: int
    summaries: list[Summarising]
    damage: dict[Entry, Record]
    in_future: list[Entry]
    first_undone: Entry | None  # The next prompt deletes this message and all later ones.
    last_answered: Entry | None  # the last reply that the API gave
    speaks_to_anthropic: bool  # whether a reply has the marks of Anthropic's protocol
