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
NOTICE: Final = "notice"  # a user or model message that is blank, or that the client itself wrote
ERROR: Final = "error"  # a failed request
BOUNDARY: Final = "boundary"  # a compaction
PROGRESS: Final = "progress"
SYSTEM: Final = "system"
ATTACHMENT: Final = "attachment"
UNREADABLE: Final = "unreadable"  # stands in for a row that is torn, invalid or past a limit

MESSAGES: Final = frozenset({PROMPT, REPLY, RESULT, SUMMARY})
SENT: Final = MESSAGES | {COMMAND, NOTICE}

HIDDEN: Final = SALVAGED  # the row was salvaged from a damaged line, so the client cannot read it
ASIDE: Final = 1 << 1  # a subagent's row or another side row, from which no client resumes
FRESH: Final = 1 << 2  # the conversation starts anew here on purpose, as after /clear
LATE: Final = 1 << 3  # bookkeeping that clients write late, under a stale parent
FAILED: Final = 1 << 4  # records an API error
THINKING: Final = 1 << 5  # a reply row that holds only thinking
STAND_IN: Final = 1 << 6  # holds the place of a row whose bytes do not parse
NAMELESS: Final = 1 << 7  # the record has no id, so the reader made one up
FIRST_FORMAT_FLAG: Final = 1 << 8  # this bit and the higher ones are free for each agent's own flags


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
        self.reply = reply  # the id of the API reply, which all rows of that reply share
        self.tools = tools  # the ids of the tool calls that a reply makes, or that a result answers

    @property
    def end(self) -> int:
        return self.start + self.size


by_position = attrgetter("start")


def is_too_old(message: Entry, after: Entry) -> bool:
    """Whether the timestamps show that `message` cannot have followed `after`.

    A prompt that triggered a compaction is an exception: it follows the summary, although it is older.
    """
    return "" < message.time < after.time and (after.kind, message.kind) != (SUMMARY, PROMPT)
