"""The pace of a session. A rewind takes the user time, so it shows as an unusual pause between two messages."""

from __future__ import annotations

from bisect import bisect_right
from functools import cached_property
from itertools import chain

from ...adapter.gaps import is_zeroed
from ...core.entry import BOUNDARY, MESSAGES, REPLY, RESULT, Entry
from ...values import moment
from .trail import Trail

# A pause is unusual if it is this many times the longest other one, and more than a tick of the clock.
_UNUSUAL_PAUSE = 3
_CLOCK_TICK = 0.01  # seconds


class Pauses:
    def __init__(self, trail: Trail) -> None:
        self.trail = trail
        self.graph = trail.graph
        self.session = trail.graph.session

    def is_unusual(self, earlier: Entry, later: Entry) -> bool | None:
        """Whether the pause between two messages is unusually long; None if there is no other pause of its kind."""
        longest = self._longest_pauses.get(self._kind_of_pause(earlier, later))
        return None if longest is None else _pause(earlier, later) > _UNUSUAL_PAUSE * longest + _CLOCK_TICK

    def _kind_of_pause(self, earlier: Entry, later: Entry) -> tuple[int, str, str]:
        """Pauses compare only between the same kinds of message, and below the same root: sessions differ in pace."""
        return bisect_right(self._roots, earlier.start), earlier.kind, later.kind

    @cached_property
    def _roots(self) -> list[int]:
        """The offsets of the rows that begin a conversation, or that follow the rows of another session."""
        graph = self.graph
        roots = [row for row in graph.children(None) if row.kind not in (BOUNDARY, REPLY, RESULT)]
        orphans = (rows[0] for id, rows in graph.distant_children.items() if id and id not in graph.by_id)
        return sorted(row.start for row in chain(roots, filter(self._follows_another_session, orphans)))

    def _follows_another_session(self, row: Entry) -> bool:
        above = next(self.trail.written_before(row), None)
        return above is not None and self.trail.spans_two_sessions(above, self.trail.written_from(row))

    @cached_property
    def _longest_pauses(self) -> dict[tuple[int, str, str], float]:
        """For each kind of pause, the longest one in seconds between two messages with no break between them."""
        longest: dict[tuple[int, str, str], float] = {}
        previous: Entry | None = None
        below_previous: set[str | None] = set()  # the ids of that message and of the bookkeeping that hangs from it
        for row in self.graph.main:
            is_linked = row.parent in below_previous and not is_zeroed(self.session, row)
            if row.kind in MESSAGES:
                if is_linked and previous and "" < previous.time <= row.time:
                    kind = self._kind_of_pause(previous, row)
                    longest[kind] = max(longest.get(kind, 0), _pause(previous, row))
                previous, below_previous = row, {row.id}
            elif is_linked:
                below_previous.add(row.id)
        return longest


def _pause(earlier: Entry, later: Entry) -> float:
    start, end = moment(earlier.time), moment(later.time)
    return end - start if start and end else 0
