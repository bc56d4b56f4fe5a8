"""The data of a conversation. A `Place` or a `Turn` holds no text, so those of a huge session fit in memory."""

from __future__ import annotations

from typing import Literal, NamedTuple, get_args

from ..core.blocks import Block
from ..core.entry import Entry

# "system" is the client. "unknown" is for a fragment that does not tell who wrote it.
Speaker = Literal["user", "assistant", "tool", "summary", "system", "unknown"]
Status = Literal["resumed", "lost", "discarded"]
STATUSES: tuple[Status, ...] = get_args(Status)

# What a resume makes of a row. The last three are the ways in which a row is discarded on purpose:
# a summary or a reset took its place, the conversation went on along another branch, or the client never sends it.
Fate = Literal["resumed", "lost", "replaced", "abandoned", "unsent"]

TRANSCRIPT = "transcript"  # the source of a message that lies in a whole row of the session


def status_of(fate: Fate) -> Status:
    return fate if fate == "resumed" or fate == "lost" else "discarded"


class Place(NamedTuple):
    """A row's place in the conversation."""

    row: Entry
    fate: Fate = "resumed"
    is_copy: bool = False  # the row lies inside a compaction's record, which repeats what the compaction keeps


Turn = list[Place]  # a prompt and all that answers it; a call and its result are always in the same turn


class Message(NamedTuple):
    """Consecutive blocks of one row that have one author. Most rows give one message."""

    role: Speaker
    fate: Fate
    blocks: list[Block]  # each path leads into the row's record; a client's text has its kind as its `name`
    row: Entry | None = None  # None for text that was found outside the session's rows
    line: int | None = None  # None for text that was found in another file
    source: str = TRANSCRIPT
    is_copy: bool = False

    @property
    def status(self) -> Status:
        return status_of(self.fate)

    @property
    def time(self) -> str:
        """As the client wrote it; empty if it is unknown."""
        return self.row.time if self.row else ""

    @property
    def text(self) -> str:
        return "\n\n".join(map(block_text, self.blocks))


def block_text(block: Block) -> str:
    """The block as plain text. Media has only a name in brackets."""
    if block.kind == "call":
        return f"{block.name} {block.text}"
    return block.text or (f"[{block.name or 'media'}]" if block.kind == "media" else "")


def is_blank(block: Block) -> bool:
    """Whether a reader would find nothing in the block, as in thinking of which only a signature was saved."""
    return block.kind not in ("call", "media") and not block.text.strip()
