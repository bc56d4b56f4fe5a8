"""A Gemini CLI session as it was read. Its rows have no links, so our reader sets the entries' parents."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from ...core.blocks import Block
from ...core.entry import FIRST_FORMAT_FLAG, REPLY, RESULT, Entry
from ...core.session import Session
from .log import Change

UNSENT = FIRST_FORMAT_FLAG  # a prompt that the client takes for a command on resume, such as one that is a path
NESTED = FIRST_FORMAT_FLAG << 1  # a message inside a list, which has no line of its own
ONLY_CALLS = FIRST_FORMAT_FLAG << 2  # 0.56 writes a reply's calls in a row after its text


ResetCause = Literal["new chat", "old copy", "other session", "unknown"]


class Reset(NamedTuple):
    """A `$set.messages` that drops messages, and is neither a compression nor a rewind."""

    row: Entry  # the whole record
    listed: list[Entry]
    dropped: Entry  # the last message that it drops
    cause: ResetCause

    @property
    def is_accident(self) -> bool:
        """Whether the file shows that the dropped messages belong to the conversation that goes on."""
        return self.cause in ("new chat", "old copy")


class BrokenRewind(NamedTuple):
    row: Entry  # the whole record
    target: Entry | None  # the first message that it should drop
    kept: Entry | None  # the last reply that it should keep
    is_proven: bool  # whether a fragment of the lost row shows the target, or the rewind repeats an earlier one
    is_one_of_several: bool  # whether the lost row may have stood in more than one place


@dataclass(frozen=True, eq=False, kw_only=True)
class GeminiSession(Session):
    legible: list[Change]  # the edits that the client can read
    conversation: list[Entry]  # the messages that remain after all edits, with the accidents repaired
    has_header: bool
    header_is_legible: bool
    is_subagent: bool
    project_hash: str
    version: object  # as the header gives it; None if it gives none
    updated: float | None  # the file's `lastUpdated`, from which the client's cleanup counts the age
    resets: list[Reset]
    broken_rewinds: list[BrokenRewind]
    patches: list[Entry]  # whole records that change the content of messages
    stray_patches: list[Entry]  # those of them that name a message which no earlier row holds
    is_document: bool  # an older session: one JSON value
    torn_line: int  # where such a document breaks off; 0 if it does not

    def blocks(self, row: Entry) -> list[Block]:
        """The row's blocks.

        A reply also stores its calls' results, which are included only if no other row has them.
        """
        blocks = super().blocks(row)
        if row.kind != REPLY:
            return blocks
        return [block for block in blocks if block.role != "tool" or block.call not in self._answered]

    @cached_property
    def _answered(self) -> set[str]:
        return {tool for row in self.entries if row.kind == RESULT for tool in row.tools}
