"""A row of the conversation graph: its kinds and its flags."""

from __future__ import annotations

from operator import attrgetter
from typing import Final

from ..storage.salvage import SALVAGED

# Kinds and flags are plain constants because enum lookups would dominate the per-row loops.
PROMPT: Final = "prompt"
REPLY: Final = "reply"
RESULT: Final = "result"
SUMMARY: Final = "summary"
COMMAND: Final = "command"  # a slash command that the client handled by itself
NOTICE: Final = "notice"  # in the user's or the model's voice, but written by the client, or blank
ERROR: Final = "error"  # a failed request
BOUNDARY: Final = "boundary"  # a compaction
PROGRESS: Final = "progress"
SYSTEM: Final = "system"
ATTACHMENT: Final = "attachment"
UNREADABLE: Final = "unreadable"  # stands in for a row that is torn, invalid or past a limit

MESSAGES: Final = frozenset({PROMPT, REPLY, RESULT, SUMMARY})
SENT: Final = MESSAGES | {COMMAND, NOTICE}

HIDDEN: Final = SALVAGED  # we can read it but the client cannot
ASIDE: Final = 1 << 1  # never the tip: a subagent's row, or a side row
FRESH: Final = 1 << 2  # history rightly starts here, as after /clear
LATE: Final = 1 << 3  # bookkeeping that clients write late, under a stale parent
FAILED: Final = 1 << 4  # records an API error
THINKING: Final = 1 << 5  # a reply row that holds only thinking
STAND_IN: Final = 1 << 6  # holds the place of a row whose bytes do not parse
NAMELESS: Final = 1 << 7  # has an id only in our reading of the file
FIRST_FORMAT_FLAG: Final = 1 << 8


class Entry:
    """One row of the conversation graph. It holds no text: bodies are re-read from `start` and `size`."""

    __slots__ = ("flags", "id", "kind", "line", "parent", "reply", "size", "start", "time", "tools")

    def __init__(
        self,
        line: int,
        start: int,
        size: int,
        id: str,
        parent: str | None,
        kind: str,
        time: str = "",
        flags: int = 0,
        reply: str | None = None,
        tools: tuple[str, ...] = (),
    ) -> None:
        self.line = line
        self.start = start
        self.size = size
        self.id = id
        self.parent = parent
        self.kind = kind
        self.time = time
        self.flags = flags
        self.reply = reply  # shared by the rows of one API reply
        self.tools = tools  # the calls that a reply makes, or that a result answers

    @property
    def end(self) -> int:
        return self.start + self.size


by_position = attrgetter("start")


def is_too_old(message: Entry, after: Entry) -> bool:
    """Whether its time rules out that it followed the other. A prompt may be older than the summary it caused."""
    return "" < message.time < after.time and (after.kind, message.kind) != (SUMMARY, PROMPT)
