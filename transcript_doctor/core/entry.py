"""The words that every layer shares. Nothing here knows an agent's field names."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any, Final, Literal, NamedTuple
from uuid import UUID

Record = dict[str, Any]
Severity = Literal["error", "warning"]


class DoctorError(Exception):
    """The job could not be done. The message is written for the user."""


# Kinds and flags are plain constants because enum lookups would dominate the per-row loops.
PROMPT: Final = "prompt"
REPLY: Final = "reply"
RESULT: Final = "result"
SUMMARY: Final = "summary"
COMMAND: Final = "command"  # a slash command that the user typed
NOTICE: Final = "notice"  # in the user's or the model's voice, but written by the client, or blank
ERROR: Final = "error"  # a failed request
BOUNDARY: Final = "boundary"  # a compaction
PROGRESS: Final = "progress"
SYSTEM: Final = "system"
ATTACHMENT: Final = "attachment"
UNREADABLE: Final = "unreadable"  # stands in for a row that is torn, invalid or past a limit

MESSAGES: Final = frozenset({PROMPT, REPLY, RESULT, SUMMARY})
SENT: Final = MESSAGES | {COMMAND, NOTICE}

ASIDE: Final = 1 << 0  # never the tip: a subagent's row, or a side row
HIDDEN: Final = 1 << 1  # we can read it but the client cannot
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

    def edit(self, note: str, change: Callable[[bytes], bytes]) -> Edit:
        return Edit(self.line, self.start, self.start + self.size, note, change)

    def removal(self, note: str = "") -> Edit:
        return self.edit(note, lambda _: b"")


by_position = attrgetter("start")


def moment(time: object) -> float | None:
    """Seconds since the epoch, or None for anything but an ISO timestamp."""
    try:
        parsed = datetime.fromisoformat(time) if isinstance(time, str) else None
    except ValueError:
        return None
    return (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp() if parsed else None


UUID_PATTERN = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def new_id(*seed: object) -> str:
    """A UUID that depends only on the seed, so that a dry run and the repair agree."""
    from xxhash import xxh3_128_digest

    return str(UUID(bytes=xxh3_128_digest(repr(seed).encode()), version=4))


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(round(seconds, 3), UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Edit(NamedTuple):
    """Replace the bytes from `start` to `end` with `change(those bytes)`. Edits of one span compose."""

    line: int
    start: int
    end: int
    note: str
    change: Callable[[bytes], bytes]


class Fix(NamedTuple):
    safe: bool
    edits: Sequence[Edit] = ()
    removes: Sequence[Entry] = ()  # rows to take out; their children move up to their parents
    drops: Sequence[Entry] = ()  # rows that the edits stop from being messages
    revives: bool = False  # brings back rows that were judged discarded


class Place(NamedTuple):
    """A second row that a finding is about."""

    row: Entry
    label: str


class Fault(NamedTuple):
    """What a check found. The message never quotes conversation text."""

    rule: str
    severity: Severity
    line: int
    message: str
    fix: Fix | None = None
    related: Sequence[Place] = ()


class Flaw(NamedTuple):
    """Content that the API may refuse, noted while the row was in hand."""

    row: Entry
    name: str
    block: int | None = None  # None: the content as a whole


class Violation(NamedTuple):
    """A record that breaks its format's schema."""

    line: int
    problem: str
    row: Entry | None = None  # set if the row is of no use to the client


class Compaction(NamedTuple):
    row: Entry
    keeps_rows: bool


class Client(NamedTuple):
    """A run of releases that load a transcript in the same way."""

    agent: str
    first: str = ""
    last: str = ""


class Resumed(NamedTuple):
    """What one client loads."""

    client: Client
    rows: Sequence[Entry] = ()  # what reaches the model, in order
    tip: Entry | None = None  # the row that chose the branch
    failure: str = ""  # what the client does instead of loading
    skipped: Sequence[Entry] = ()  # rows whose parent is in the file, but is a row that this client drops
    forgone: Sequence[Entry] = ()  # those of `rows` that its own limits leave out, with no damage to blame
    misread: bool = False  # its shortcut for large files met a line in a form that it does not expect
