"""A session in pi's format as it was read."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass
from typing import ClassVar

from ...core.entry import FIRST_FORMAT_FLAG, Entry, by_position
from ...core.session import Session
from ...storage.salvage import BadLine
from ...values import Record

LEAF = FIRST_FORMAT_FLAG  # moves the tip to its `targetId`, which the entry stores as its parent
EDIT = LEAF << 1  # a `context_edit`; of kind NOTICE if it puts other content in the place of its target
FIRST_FORK_FLAG = EDIT << 1


@dataclass(frozen=True, eq=False, kw_only=True)
class PiSession(Session):
    resends_after_errors: ClassVar[bool] = False  # in pi, only the user sends a prompt again

    header: Record
    header_is_first: bool
    header_is_legible: bool
    torn_header: BadLine | None
    headers: list[tuple[int, str]]  # the offset and the id of each; more than one where files were joined
    linear: bool  # whether the file has version 1, in which rows have no ids
    first_kept: dict[str, str]  # for each compaction's id, the id of the first row that it keeps
    keys: dict[str, str]  # idempotency keys, by the id of the prompt
    edits: dict[str, str]  # the target of each `context_edit`
    system_prompts: list[Entry]  # pi 1.10.0 writes these rows, and 0.73.1 does not

    def owner(self, row: Entry) -> str:
        at = bisect_right(self.headers, row.start, key=lambda header: header[0])
        if at:
            return self.headers[at - 1][1]
        # Rows above a header are another file's, unless the header has only slipped down by a line.
        is_foreign = self.headers and bisect_right(self.entries, self.headers[0][0], key=by_position) > 1
        return "(no header)" if is_foreign else self.id
