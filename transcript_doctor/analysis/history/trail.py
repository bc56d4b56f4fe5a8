"""The state of a walk from the tip towards the root, and the rows around the walk's current position."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import chain, filterfalse, islice
from typing import Literal, NamedTuple

from ...adapter.abilities import owner_of
from ...core.entry import BOUNDARY, LATE, MESSAGES, PROGRESS, PROMPT, REPLY, RESULT, SENT, SUMMARY, Entry, by_position
from ...core.fix import Waiver
from ..graph import Graph

NEARBY = 200  # the most rows that one search looks at, which keeps the walk linear on any shape of file
_SLIP = 3  # by how many rows a racing write can displace a line


class Doubt(NamedTuple):
    """Why the file does not prove a link."""

    risk: Waiver  # what the link does if it is wrong
    reason: str  # a clause that can follow "but"


ANOTHER_SESSION = Doubt(Waiver.JOINS, "the rows before it are another session's")
BEHIND_A_GUESS = Doubt(Waiver.REVIVES, "a later link that leads here is itself a guess")
LOOKS_REWOUND = Doubt(Waiver.REVIVES, "a rewind leaves the same shape")
OUT_OF_ORDER = Doubt(Waiver.REVIVES, "the times of the messages would then run backwards")
TOO_FEW_MESSAGES = Doubt(Waiver.REVIVES, "the client's own count of messages is too low for that")
TOO_FEW_TOKENS = Doubt(Waiver.REVIVES, "the next request had too few input tokens to hold what that brings back")


class Relink(NamedTuple):
    """`row` belongs under `parent`, not where the file puts it."""

    cause: Literal["missing", "null", "cycle", "retry", "stranded", "compaction"]
    row: Entry
    parent: Entry | None
    doubt: Doubt | None = None  # set if the link is a guess
    evidence: Entry | None = None  # a row that shows the cause, for the report

    @property
    def is_proven(self) -> bool:
        return self.doubt is None

    @property
    def waivers(self) -> list[Waiver]:
        return [self.doubt.risk] if self.doubt else []

    @property
    def guess(self) -> str:
        """What a fix would be guessing, as a clause to append to a finding; empty if the link is proven."""
        return guess_about(self.parent, self.doubt)


def guess_about(parent: Entry | None, doubt: Doubt | None) -> str:
    place = f"went on from line {parent.line}" if parent else "began here"
    return f"; the fix would guess that the conversation {place}, but {doubt.reason}" if doubt else ""


class Trail:
    """The rows that the walk has visited, and the links that it has corrected or declined to correct."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.path: list[Entry] = []  # tip first
        self.visited: set[Entry] = set()
        self.relinks: dict[Entry, Relink] = {}
        self.rejected_relinks: list[Relink] = []  # not made, because the file speaks against them
        self.has_guessed = False

    def stays_in_session(self, relink: Relink) -> bool:
        """Whether the relink stays within one session. If it does not, it is also recorded as rejected."""
        if relink.parent and self.spans_two_sessions(relink.parent, chain([relink.row], self.walked())):
            self.reject(relink, ANOTHER_SESSION)
            return False
        return True

    def reject(self, relink: Relink, doubt: Doubt) -> None:
        self.rejected_relinks.append(relink._replace(doubt=doubt))

    def spans_two_sessions(self, earlier: Entry, later: Iterable[Entry]) -> bool:
        """Whether the rows up to `earlier` and the `later` ones were written for different sessions."""
        owners = self._owner(chain([earlier], self.written_before(earlier))), self._owner(later)
        return all(owners) and owners[0] != owners[1]

    def _owner(self, nearest_first: Iterable[Entry]) -> str:
        """The session that these rows belong to.

        The nearest message decides, because a torn row names no session and late bookkeeping may name the next session.
        """
        session, bookkeeping = self.graph.session, []
        for row in nearest_first:
            if row.kind in MESSAGES:
                return owner_of(session, row)
            bookkeeping.append(row)
        return next(filter(None, (owner_of(session, row) for row in bookkeeping)), "")

    def follow(self, relink: Relink) -> Entry | None:
        """Record the relink, and return the row that the walk goes to next."""
        # The rows before a guessed link may be a discarded branch, so no link among them counts as proven.
        if self.has_guessed and relink.is_proven:
            relink = relink._replace(doubt=BEHIND_A_GUESS)
        self.has_guessed |= not relink.is_proven
        self.relinks[relink.row] = relink
        return self.graph.kept_tail.get(relink.parent, relink.parent)

    def back_up_to(self, row: Entry | None) -> None:
        """Forget the rows that were walked after this one."""
        while self.path and self.path[-1] is not row:
            self.visited.remove(self.path.pop())

    def walked(self) -> Iterator[Entry]:
        """The rows already walked, from the current one towards the tip."""
        return islice(reversed(self.path), NEARBY)

    def ancestors(self, row: Entry) -> Iterator[Entry]:
        """The row's ancestors as they are written, nearest first."""
        for _ in range(NEARBY):
            if not (parent := self.graph.threaded.parent(row)):
                return
            yield (row := parent)

    def written_before(self, row: Entry) -> Iterator[Entry]:
        """The rows above this one in the file, nearest first. Progress rows are left out: some clients drop them."""
        start = bisect_left(self._linkable, row.start, key=by_position)
        return (self._linkable[index] for index in range(start - 1, max(-1, start - NEARBY), -1))

    def written_from(self, row: Entry) -> list[Entry]:
        """This row and those below it in the file."""
        position = self.graph.position(row)
        return self.graph.main[position : position + NEARBY]

    def unvisited_before(self, row: Entry) -> Iterator[Entry]:
        """The rows of `written_before` that the walk has not visited."""
        return (earlier for earlier in self.written_before(row) if earlier not in self.visited)

    def likely_parent(self, row: Entry) -> Entry | None:
        """The row that this one most likely followed: the nearest earlier one, unless lines are out of order."""
        by_id = self.graph.by_id
        free = (
            earlier for earlier in self.unvisited_before(row) if by_id.get(earlier.parent or "") not in self.visited
        )
        time = next((near.time for near in chain([row], self.walked()) if near.time), "")
        if not (last := next(filterfalse(self._is_astray, free), None) or self._misplaced_root(row, time)):
            return None
        passed = {last, row}
        while len(passed) < NEARBY and (child := self._misplaced_child(last, row, time, passed)):
            passed.add(last := child)
        return last

    def _is_astray(self, row: Entry) -> bool:
        """Whether the row is bookkeeping that was written late, under a stale parent."""
        return bool(row.flags & LATE) and row.parent in self.graph.by_id and self.skips_messages(row)

    def skips_messages(self, row: Entry) -> bool:
        """Whether the row's link leads past the last message that was written before the row."""
        above = first(self.ancestors(row), MESSAGES)
        return above is not None and above is not first(self.written_before(row), MESSAGES)

    def _misplaced_root(self, row: Entry, time: str) -> Entry | None:
        """A first prompt that stands just below the row in the file, although it came before the row."""
        below = (near for near in self.written_from(row)[1:_SLIP] if near not in self.visited)
        roots = (near for near in below if near.kind == PROMPT and near.parent is None)
        return next((root for root in roots if "" < root.time < time or self._lacks_the_next_reply(root)), None)

    def _lacks_the_next_reply(self, prompt: Entry) -> bool:
        """Whether the prompt has no child, while the walked rows begin with a reply that could be its answer."""
        reply = first(self.walked(), SENT)
        if not reply or reply.kind != REPLY or self.graph.children(prompt.id):
            return False
        return prompt.time == reply.time or "" < prompt.time < reply.time

    def _misplaced_child(self, parent: Entry, row: Entry, time: str, passed: set[Entry]) -> Entry | None:
        """A child of `parent` that came before `row`: it stands above `row`, or just below with an earlier time."""
        for child in islice(self.graph.children(parent.id), NEARBY):
            if child in passed or child in self.visited or child.flags & LATE or is_cycle_end(child, parent):
                continue
            # A summary follows its boundary, though it is dated after the command that asked for it.
            is_earlier = "" < child.time <= time or (parent.kind, child.kind) == (BOUNDARY, SUMMARY)
            if child.start < row.start or (is_earlier and self._is_near(child, row)):
                return child
        return None

    def _is_near(self, one: Entry, other: Entry) -> bool:
        return abs(self.graph.position(one) - self.graph.position(other)) <= _SLIP

    @cached_property
    def _linkable(self) -> list[Entry]:
        return [row for row in self.graph.main if row.kind != PROGRESS]


def is_cycle_end(child: Entry, parent: Entry) -> bool:
    """Whether the child precedes its parent in the file and in time, as only a result or a summary rightly can."""
    return child.start < parent.start and child.time < parent.time and child.kind not in (RESULT, SUMMARY)


def first(rows: Iterable[Entry], kinds: Collection[str]) -> Entry | None:
    return next((row for row in rows if row.kind in kinds), None)
