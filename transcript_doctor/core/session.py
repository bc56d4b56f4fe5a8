"""What an agent's format must tell the rest of the program. Each format is a subclass of `Transcript`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from ..storage import salvage, splice
from ..storage.salvage import Damage
from ..storage.source import Source
from .chains import Chain, Index
from .entry import REPLY, RESULT, SENT, STAND_IN, Client, Compaction, Edit, Entry, Flaw, Record, Resumed, Violation

CONTENT = ("message", "content")


class Context(NamedTuple):
    rows: list[Entry]  # from the root
    unpaired: set[str]  # tool ids that the chain calls but does not answer, or the reverse
    repeats_an_id: bool  # among the calls, or among the results


def pair_up(rows: list[Entry]) -> Context:
    calls: list[str] = []
    answers: list[str] = []
    for row in rows:
        if row.kind is REPLY:
            calls += row.tools
        elif row.kind is RESULT:
            answers += row.tools
    called, answered = set(calls), set(answers)
    return Context(rows, called ^ answered, len(called) + len(answered) < len(calls) + len(answers))


class Transcript:
    """The defaults describe a linear log that one client reads whole."""

    format: str
    agent: str
    id_key: ClassVar[str] = "id"
    parent_key: ClassVar[str] = "parentId"
    # If so, a fork anywhere else than just before a prompt is an accident, and so is a root in mid-file.
    rewinds_only_to_prompts: ClassVar[bool] = False
    # If so, the client appends rows and never rewrites the file.
    append_only: ClassVar[bool] = True
    # If so, an unreadable line costs the client that line alone.
    survives_bad_lines: ClassVar[bool] = False

    def __init__(self, path: str, source: Source, damage: list[Damage]) -> None:
        self.path = path
        self.source = source
        self.entries: list[Entry] = []
        self.damage = damage  # the line reader fills it in as the rows are read
        self.stand_ins: dict[Entry, Damage] = {}  # entries for rows that damage swallowed
        self.violations: list[Violation] = []
        self.unnamed: list[Entry] = []  # rows with no id of their own
        self.flaws: list[Flaw] = []
        self.compactions: list[Compaction] = []
        self.session = ""
        self.sequence: Sequence[int] | None = None  # for a session in a database, the number of each line's row
        self.read_only = ""  # why repair never writes here
        self.encoding = ""  # set if it is not UTF-8

    @property
    def null_line(self) -> Damage | None:
        """The first line `null`, on which JavaScript loaders throw."""
        return next((damage for damage in self.damage if damage.detail == "null"), None)

    # What the client loads

    def clients(self, version: str | None) -> list[Client]:
        """The client of that version, or else all that may resume this file, oldest first."""
        return [Client(self.agent)]

    def resume(self, index: Index, clients: list[Client], as_written: bool) -> list[Resumed]:
        """What each client loads of these rows. Unless `as_written`, faults in bytes and records count as mended."""
        if not self.entries:
            return [Resumed(client) for client in clients]
        whole = index if index.rows is self.entries else Index(self.entries)
        sent = [row for row in self.context(whole.chain(self.entries[-1]), whole).rows if row.id in index.by_id]
        return [Resumed(client, sent, self.entries[-1]) for client in clients]

    def context(self, chain: Chain, index: Index) -> Context:
        """What a flawless client would send for the chain."""
        return pair_up([row for row in reversed(chain.stem) if row.kind in SENT])

    def last_tip(self, rows: list[Entry]) -> tuple[Entry | None, bool]:
        """Where the user left off, and whether the file says that they chose to stop just there."""
        return (rows[-1] if rows else None), True

    def kept_links(self, by_id: Mapping[str, Entry]) -> dict[str, str]:
        """Parents that the last compaction overrides, to bring the rows that it keeps back into the chain."""
        return {}

    def refuses(self, client: Client, flaw: Flaw) -> bool:
        """Whether the flaw breaks the next request of this client."""
        return False

    def spent(self) -> str:
        """The tokens and cost on record, in words; empty if none."""
        return ""

    # Bodies, read on demand

    def raw(self, row: Entry) -> bytes:
        return self.source.read(row.start, row.start + row.size)

    def record(self, row: Entry) -> Record:
        """The row's record; empty for a row that cannot be read."""
        return {} if row.flags & STAND_IN else salvage.record_in(self.raw(row))

    def content(self, row: Entry) -> Any:
        return dig(self.record(row), *CONTENT)

    def text(self, row: Entry) -> str:
        return text_of(self.content(row))

    def input_tokens(self, row: Entry) -> float:
        """The size of the request that this reply answered; 0 if unknown."""
        return 0

    # Edits

    def relink(self, row: Entry, parent: Entry | None) -> Edit:
        note = f"link to line {parent.line}" if parent else "make it a root"
        return self.set_field(row, (self.parent_key,), parent and parent.id, note)

    def set_field(self, row: Entry, path: splice.JsonPath, value: object, note: str) -> Edit:
        if row.flags & STAND_IN:  # nothing can be set in bytes that do not parse
            return row.edit("", bytes)
        return row.edit(note, lambda raw: splice.set_value(raw, path, value))

    def append(self, line: int, note: str, *records: bytes) -> Edit:
        added = b"".join(record.rstrip(b"\r\n") + self.newline for record in records)
        if not self.source.ends_with_newline():
            added = self.newline + added
        return Edit(line, self.source.size, self.source.size, note, lambda earlier: earlier + added)

    @cached_property
    def newline(self) -> bytes:
        head = self.source.read(0, 1 << 16)
        return b"\r\n" if head.partition(b"\n")[0].endswith(b"\r") else b"\n"

    def retip(self, tip: Entry) -> list[Edit]:
        """Edits that make every client resume from `tip`."""
        return [tip.removal(), self.append(tip.line, "move to the end of the file", self.raw(tip))]

    def redirect(self, removed: Mapping[str, Entry]) -> Iterator[Edit]:
        """Edits for references, other than parents, to rows that are being removed."""
        return iter(())

    # Around the file

    def describe(self) -> tuple[str, str]:
        """The title and the project folder, where the file has them."""
        return "", ""

    def lock_holder(self) -> str:
        """Who holds a live lock on the file, and what to do about it; empty if nobody does."""
        return ""

    def resume_command(self, path: str) -> list[str]:
        return []


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def total(counts: object, *keys: str) -> float:
    """The sum of those fields that hold a positive number."""
    return sum(n for key in keys if type(n := dig(counts, key)) in (int, float) and 0 < n < 1e18)


def spending(tokens: float, cost: float = 0) -> str:
    parts = [f"{tokens:,.0f} tokens"] if tokens else []
    if cost:
        parts.append(f"${cost:,.2f}" if cost >= 0.1 else f"${cost:.2g}")
    return " and ".join(parts)


def text_of(content: object) -> str:
    """The text in a message's content, with a word for each block that has none."""
    if not isinstance(content, list):
        return string(content)
    return "\n".join(_block_text(block) for block in content if isinstance(block, dict))


def _block_text(block: Record) -> str:
    inner = block.get("content")
    nested = "\n".join(string(dig(part, "text")) for part in inner) if isinstance(inner, list) else string(inner)
    if isinstance(block.get("text"), str) or nested:
        return string(block.get("text")) or nested
    return "[" + (string(block.get("name") or block.get("tool_name")) or string(block.get("type"))) + "]"
