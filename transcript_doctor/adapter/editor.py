"""How an agent's files are edited. The methods return edits; nothing here writes."""

from __future__ import annotations

from functools import cached_property
from typing import ClassVar, Generic

from ..core.entry import STAND_IN, Entry
from ..core.fix import Edit
from ..storage import salvage, splice
from ..storage.salvage import BadLine
from ..values import JsonPath
from .loader import S


class Editor(Generic[S]):
    """The defaults serve JSON lines that the client only ever appends to."""

    # Whether the client only appends to the file. If it does, a repair can remove rows, and copies any lines that the
    # client appends to the old file during the write.
    append_only: ClassVar[bool] = True

    def __init__(self, session: S) -> None:
        self.session = session

    @cached_property
    def newline(self) -> bytes:
        """The line ending that the file's first line has."""
        head = self.session.source.read(0, 1 << 16)
        return b"\r\n" if head.partition(b"\n")[0].endswith(b"\r") else b"\n"

    def set_field(self, row: Entry, path: JsonPath, value: object, note: str) -> list[Edit]:
        """Change one value and keep every other byte. Nothing can be set in a row that does not parse."""
        if row.flags & STAND_IN:
            return []
        return [Edit.of(row, note, lambda raw: splice.set_value(raw, path, value))]

    def relink(self, row: Entry, parent: Entry | None) -> list[Edit]:
        """Make the row a child of `parent`. A format without links needs no edit."""
        key = self.parent_key(row)
        note = f"link to line {parent.line}" if parent else "make it a root"
        return self.set_field(row, (key,), parent and parent.id, note) if key else []

    def parent_key(self, row: Entry) -> str:
        """The key under which this row names its parent; empty if it has none."""
        return self.session.agent.parent_key

    def remove(self, row: Entry, note: str = "") -> list[Edit]:
        """Remove the row's bytes. The caller must relink the row's children."""
        return [Edit.replacing(row.line, row.start, row.end, note, b"")]

    def append(self, line: int, note: str, *records: bytes) -> list[Edit]:
        """Add records at the end, on lines of their own. `line` is the line that the report names for this edit."""
        source = self.session.source
        added = b"".join(record.rstrip(b"\r\n") + self.newline for record in records)
        return [Edit.inserting(line, source.size, note, added if source.ends_with_newline() else self.newline + added)]

    def retip(self, tip: Entry) -> list[Edit]:
        """Make every client resume from `tip`."""
        return self.append(tip.line, "move to the end of the file", self.session.raw(tip)) + self.remove(tip)

    def clean(self, bad: BadLine) -> list[Edit]:
        """Replace a bad line with the whole records in it, each on a line of its own.

        An agent returns no edits if that cannot be done in its format.
        """
        note = "keep each whole record, on a line of its own" if bad.records else "remove the line"
        (start, end), *later_gaps = bad.gaps()
        return [
            Edit.replacing(bad.line, start, end, note, b""),
            *(Edit.replacing(bad.line, start, end, "", self.newline) for start, end in later_gaps),
            *(Edit(bad.line, start, end, "", salvage.on_one_line) for start, end in bad.records),
        ]
