"""A Qwen Code session as it was read."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise

from ...core.entry import FIRST_FORMAT_FLAG, REPLY, Entry
from ...core.session import Session
from ...values import Record, total

REWIND = FIRST_FORMAT_FLAG
FALSE_ROOT = FIRST_FORMAT_FLAG << 1  # its parent is null in the file; the entry holds the one that it should have
SKIPPED = FIRST_FORMAT_FLAG << 2  # no link in the client's chain: an artifact, or a type that it does not know

_SAMPLE = 50  # replies


@dataclass(frozen=True, eq=False, kw_only=True)
class QwenSession(Session):
    false_roots: list[Entry]
    rewinds: list[Entry]
    continuations: dict[str, list[Entry]]  # further rows of one message, by the id that they share with the first
    strangers: list[Entry]  # rows that name another session

    def input_tokens(self, row: Entry) -> float:
        """Unknown for the last reply before a rewind, after which requests rightly get smaller."""
        return 0 if row in self._last_before_rewinds or not self._counts_tokens else self._written_tokens(row)

    def _written_tokens(self, row: Entry) -> float:
        return total(self.record(row).get("usageMetadata"), "promptTokenCount")

    @cached_property
    def _counts_tokens(self) -> bool:
        """Whether the token counts are real. Some servers report the same figure for every request."""
        replies = islice((row for row in self.entries if row.kind == REPLY), _SAMPLE)
        return len({self._written_tokens(row) for row in replies}) > 1

    @cached_property
    def _last_before_rewinds(self) -> set[Entry]:
        turns = [row for row in self.entries if row.kind == REPLY or row.flags & REWIND] if self.rewinds else []
        return {row for row, following in pairwise(turns) if following.flags & REWIND}

    def system_row(self, id: str, parent: str | None, time: str, subtype: str, payload: Record) -> Record:
        links = {"uuid": id, "parentUuid": parent, "sessionId": self.id, "timestamp": time, "type": "system"}
        return {**links, "cwd": self.project, "version": self.writer, "subtype": subtype, "systemPayload": payload}
