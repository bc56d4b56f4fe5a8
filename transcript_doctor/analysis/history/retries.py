"""Prompts that were sent again after an API error."""

from __future__ import annotations

from itertools import takewhile

from ...core.entry import BOUNDARY, FAILED, FRESH, LATE, MESSAGES, PROMPT, REPLY, SUMMARY, Entry
from .trail import LOOKS_REWOUND, Relink, Trail, first


class Retries:
    def __init__(self, trail: Trail) -> None:
        self.trail = trail
        self.sends: dict[Entry, list[Entry]] = {}  # each retry, with all the sends of its prompt
        if trail.graph.loader.rewinds_only_to_prompts and [row for row in trail.graph.main if row.flags & FAILED]:
            self._find()
        self.failed = {send for row, sends in self.sends.items() if row is sends[-1] for send in sends[:-1]}

    def _find(self) -> None:
        same_content = self.trail.graph.session.same_content
        sends: list[Entry] = []
        has_failed = False
        for row in self.trail.graph.main:
            if row.flags & FAILED:
                has_failed = True
            elif row.kind == PROMPT:
                if has_failed and sends and same_content(sends[0], row):
                    sends.append(row)
                    self.sends[row] = sends
                else:
                    sends = [row]
                has_failed = False
            elif row.kind in (REPLY, SUMMARY, BOUNDARY) or row.flags & FRESH:
                sends = []

    def misplaced(self, row: Entry) -> Relink | None:
        """A relink for a retry that hangs neither where its prompt was first sent, nor below one of those sends."""
        if not (sends := self.sends.get(row)) or row.parent == sends[0].parent:
            return None
        original, follows = sends[0], first(self.trail.ancestors(row), MESSAGES)
        if follows and (follows is original or self.sends.get(follows) is sends):
            return None
        if follows and follows is first(self.trail.ancestors(original), MESSAGES):
            return None
        parent = self.trail.graph.by_id.get(original.parent or "")
        if not parent or parent in self.trail.visited:
            return None
        relink = Relink("retry", row, parent, evidence=original)
        if follows and self._looks_rewound(row, follows):
            self.trail.reject(relink, LOOKS_REWOUND)
            return None
        return relink

    def _looks_rewound(self, retry: Entry, follows: Entry) -> bool:
        """Whether the user may have rewound to before an older prompt, and sent the failed text again from there."""
        older = first(self.trail.written_from(follows)[1:], MESSAGES)
        if not older or older.kind != PROMPT:
            return False
        between = takewhile(lambda row: row is not follows, self.trail.ancestors(retry))
        return not any(row.flags & LATE and row.start > older.start for row in between)
