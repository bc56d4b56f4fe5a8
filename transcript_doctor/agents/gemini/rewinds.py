"""Where a rewind was meant to go, when the message that it names is not in the conversation."""

from __future__ import annotations

import re
from collections.abc import Reversible
from itertools import islice, pairwise, takewhile

from ...core.entry import MESSAGES, REPLY, Entry
from ...storage import salvage
from ...storage.salvage import BadLine
from ...storage.source import Source
from .session import ONLY_CALLS, BrokenRewind

_ID = re.compile(rb'"id"\s*:\s*"([\w-]{8})')
_REACH = 500  # how many recent messages are searched for the gap that a lost row left


class LostTargets:
    def __init__(self, source: Source, bad_lines: list[BadLine]) -> None:
        self.source = source
        self.bad_lines = bad_lines  # The reader adds to this list as it goes.
        self._searched = 0
        self._fragments: dict[str, int] = {}  # the offset of a torn row, by the beginning of its id

    def examine(self, row: Entry, id: str, conversation: Reversible[Entry], was_read: bool) -> BrokenRewind:
        is_proven, gaps = True, []
        if was_read:  # An earlier edit has already dropped the message.
            target = None
        elif (offset := self._torn_at(id)) is not None:
            later = list(takewhile(lambda message: message.start > offset, reversed(conversation)))
            target = later[-1] if later else None
        else:
            is_proven, gaps = False, _replies_to_nothing(conversation)
            target = gaps[0] if gaps else None
        earlier = (each for each in islice(reversed(conversation), _REACH) if not target or each.start < target.start)
        kept = next((each for each in earlier if each.kind == REPLY), None)
        return BrokenRewind(row, target, kept, is_proven, len(gaps) > 1)

    def _torn_at(self, id: str) -> int | None:
        for bad in self.bad_lines[self._searched :]:
            for start, end in bad.gaps() if bad.kind in (salvage.TORN, salvage.MALFORMED) else ():
                for found in _ID.finditer(self.source.read(start, end)):
                    self._fragments.setdefault(found[1].decode(), start)
        self._searched = len(self.bad_lines)
        return self._fragments.get(id[:8])


def _replies_to_nothing(conversation: Reversible[Entry]) -> list[Entry]:
    """Replies that follow no prompt and no result, the last one first. A rewind goes back to a prompt."""
    recent = list(islice(reversed(conversation), _REACH))
    spoken = [row for row in recent if row.kind in MESSAGES]
    found = [
        later
        for later, earlier in pairwise(spoken)
        if later.kind == REPLY and earlier.kind == REPLY and not earlier.tools and not later.flags & ONLY_CALLS
    ]
    is_first = len(recent) < _REACH and spoken and spoken[-1].kind == REPLY
    return [*found, spoken[-1]] if is_first else found
