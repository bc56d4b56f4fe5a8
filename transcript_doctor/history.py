"""The conversation that the user had and did not discard: a walk from the tip that mends each accident on the way."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple

from .chains import Chain
from .graph import Graph, by_position, subtree
from .model import (
    ASIDE,
    BOUNDARY,
    COMMAND,
    FAILED,
    FRESH,
    LATE,
    MESSAGES,
    PROGRESS,
    PROMPT,
    REPLY,
    RESULT,
    SENT,
    SUMMARY,
    THINKING,
    UNREADABLE,
    Entry,
)
from .transcript import Context, pair_up

Cause = Literal["missing", "null", "cycle", "retry", "stranded", "compaction"]
_NEARBY = 200  # rows; bounds each look around a break, which keeps the walk linear on any shape


class Mend(NamedTuple):
    """`row` belongs under `parent`, not where the file puts it."""

    cause: Cause
    row: Entry
    parent: Entry | None
    sure: bool = True
    evidence: Entry | None = None


class History(NamedTuple):
    chain: list[Entry]  # root to tip, with the mends applied
    context: Context  # what a flawless client would send
    mends: dict[Entry, Mend]
    doubt: Mend | None  # a root that may be a break, but was taken as a fresh start

    @property
    def rows(self) -> list[Entry]:
        return self.context.rows


def intended(graph: Graph, chosen: Entry | None = None) -> History:
    """The history that ends where the user left off, or at the end of the `chosen` row's branch."""
    tip, exact = (chosen, False) if chosen else graph.transcript.last_tip(graph.main)
    if not tip:
        return History([], pair_up([]), {}, None)
    chain, walk = graph.threaded.chain(tip), _Walk(graph)
    if not exact and any(
        row.parent == tip.id and (chosen or row.start < tip.start) for row in graph.threaded.off(chain)
    ):
        chain = graph.threaded.chain(tip := _end_of_branch(graph, tip))
    if (forks := walk.forks_to_examine(chain)) != set():
        walk.run(tip, forks)
        if walk.path != chain.rows():
            chain = Chain({}, dict.fromkeys(walk.path))
    mends = {row: mend for row, mend in walk.mends.items() if row in walk.seen}
    return History(chain.rows()[::-1], graph.transcript.context(chain, graph.threaded), mends, walk.doubt)


def _end_of_branch(graph: Graph, row: Entry) -> Entry:
    """The last message below the row, which may have been written before it."""

    def later_children(parent: Entry) -> list[Entry]:
        # A child that is earlier both in the file and in time is one end of a cycle.
        children = graph.children(parent.id)
        return [
            child
            for child in children
            if child.start > parent.start or child.time > parent.time or child.kind is RESULT
        ]

    below = [other for other in subtree(row, later_children) if other.kind in MESSAGES and other is not row]
    return below[-1] if below and all(other.id != row.parent for other in below) else row


class _Walk:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.transcript = graph.transcript
        self.strict_forks = graph.transcript.rewinds_only_to_prompts
        self.path: list[Entry] = []  # tip first
        self.seen: set[Entry] = set()
        self.mends: dict[Entry, Mend] = {}
        self.doubt: Mend | None = None
        self.retries = self._find_retries() if self.strict_forks else {}
        self.failed_sends = {send for row, sends in self.retries.items() if row is sends[-1] for send in sends[:-1]}
        self._unexamined: dict[str | None, list[Entry]] = {}

    def forks_to_examine(self, chain: Chain) -> set[str | None] | None:
        """The parents that need a close look if the written chain is whole; None if it may not be.

        Most forks lead only to progress and parallel results, so in a healthy file this is a handful or none.
        """
        graph, root = self.graph, chain.root
        compactions = self.transcript.compactions
        is_whole = root.kind is BOUNDARY or (root is graph.main[0] and root.parent not in graph.by_id)
        if not is_whole or (compactions and compactions[-1].row is not root):
            return None
        forks = {retry.parent for retry in self.retries}
        fork_of: dict[Entry | None, Entry | None] = {}
        for row in graph.threaded.off(chain) if self.strict_forks else ():
            if row.start > root.start and not row.flags & ASIDE:
                parent = graph.threaded.parent(row)
                fork = fork_of[row] = parent if parent in chain.stem else fork_of.get(parent)
                if row.kind is PROMPT or (row.kind is REPLY and not (fork and row.reply and row.reply == fork.reply)):
                    if not fork:
                        return None
                    forks.add(fork.id)
        return forks

    def run(self, row: Entry | None, suspects: set[str | None] | None) -> None:
        path, seen, parent_of = self.path, self.seen, self.graph.threaded.parent
        while row:
            path.append(row)
            seen.add(row)
            if row.kind is BOUNDARY:
                break
            if suspects is None or (self.mends and suspects is not self._all_forks):
                suspects = self._all_forks
            parent = parent_of(row)
            is_plain = parent and parent not in seen and parent.id not in suspects
            row = parent if is_plain else self._examine(row)

    @cached_property
    def _all_forks(self) -> set[str | None]:
        orphaned = (row.id for row in self._orphans if row and self.strict_forks)
        return {*self.graph.jumps, *(retry.parent for retry in self.retries), *orphaned}

    def _examine(self, row: Entry) -> Entry | None:
        """The next row back, where the link is not simply to the line above."""
        if mend := self._misplaced_retry(row):
            return self._follow(mend)
        parent_id = self.graph.parent_id(row)
        if parent_id is None:
            return self._cross_null(row)
        parent = self.graph.by_id.get(parent_id)
        if parent in self.seen:
            return self._break_cycle()
        if self.strict_forks:
            if parent and (mend := self._skipped_compaction(row, parent)):
                return self._follow(mend)
            if end := self._stranded_branch(row, parent_id, parent):
                return end
        return parent or self._cross_missing(row)

    def _follow(self, mend: Mend) -> Entry | None:
        self.mends[mend.row] = mend
        return self.graph.kept_tail.get(mend.parent, mend.parent)

    def _back_up_to(self, length: int) -> None:
        self.seen.difference_update(self.path[length:])
        del self.path[length:]

    def _ahead(self) -> Iterator[Entry]:
        """The rows already walked, from the present one towards the tip."""
        return islice(reversed(self.path), _NEARBY)

    def _behind(self, row: Entry) -> Iterator[Entry]:
        """The rows of the conversation written before `row`, nearest first."""
        start = bisect_left(self._linkable, row.start, key=by_position)
        rows = (self._linkable[index] for index in range(start - 1, max(-1, start - _NEARBY), -1))
        return (earlier for earlier in rows if earlier not in self.seen)

    @cached_property
    def _linkable(self) -> list[Entry]:
        return [row for row in self.graph.main if row.kind is not PROGRESS]

    def _preceding(self, row: Entry) -> Entry | None:
        by_id = self.graph.by_id
        return next(
            (earlier for earlier in self._behind(row) if by_id.get(earlier.parent or "") not in self.seen), None
        )

    # Links that lead nowhere

    def _starts_afresh(self, row: Entry) -> bool:
        for rows in (self._ahead(), self._behind(row)):
            for near in rows:
                if near.flags & FRESH and (near.kind is COMMAND or near in self.seen):
                    return True
                if near.kind in MESSAGES:
                    break
        return False

    def _cross_missing(self, row: Entry) -> Entry | None:
        # The missing row stood just before its first child, which after a rewind is not this one.
        siblings = self.graph.children(row.parent)
        first = siblings[0] if siblings and siblings[0] not in self.seen and row.kind is PROMPT else row
        first = min(first, row, key=by_position)
        if self._starts_afresh(first) or not (parent := self._preceding(first)):
            return None
        if row.kind is RESULT:
            parent = next(
                (call for call in self._behind(row) if call.kind is REPLY and row.tools[0] in call.tools), parent
            )
        return self._follow(Mend("missing", row, parent, self._continues(first) is not False))

    def _cross_null(self, row: Entry) -> Entry | None:
        if self._starts_afresh(row) or not (parent := self._preceding(row)):
            return None
        opening = _first(self._ahead(), MESSAGES)
        if opening and opening.kind is not PROMPT and row.kind is not COMMAND:
            return self._follow(Mend("null", row, parent, self._continues(row) is not False))
        if not self.strict_forks or not self._replies_around(row)[0]:
            return None
        # A rewind to the very first prompt leaves the same shape.
        if self._continues(row) and not (opening and self._repeats_first_prompt(opening)):
            return self._follow(Mend("null", row, parent))
        self.doubt = Mend("null", row, parent, sure=False)
        return None

    def _repeats_first_prompt(self, prompt: Entry) -> bool:
        first = _first(self.graph.main, {PROMPT})
        return first is not None and first is not prompt and self.transcript.text(first) == self.transcript.text(prompt)

    def _continues(self, row: Entry) -> bool | None:
        """Whether the model went on seeing the history before `row`; None if no reply on one side can tell."""
        before, after = _first(self._behind(row), MESSAGES), _first(self._ahead(), MESSAGES)
        if before and after and after.kind is not PROMPT and (before.kind is not REPLY or before.tools):
            return True  # the break is inside a turn
        earlier, later = self._replies_around(row)
        if not (earlier and later):
            return None
        tokens = self.transcript.input_tokens(later)
        return not tokens or tokens >= self.transcript.input_tokens(earlier)

    def _replies_around(self, row: Entry) -> tuple[Entry | None, Entry | None]:
        """The last reply or summary written before the row, and the first from it on."""
        replies = self._replies
        index = bisect_left(replies, row.start, key=by_position)
        return replies[index - 1] if index else None, replies[index] if index < len(replies) else None

    @cached_property
    def _replies(self) -> list[Entry]:
        return [row for row in self.graph.main if row.kind is REPLY or row.kind is SUMMARY]

    def _break_cycle(self) -> Entry | None:
        """Every cycle has a link that points down the file. That link is the fault."""
        for length in range(len(self.path), 0, -1):
            row = self.path[length - 1]
            parent = self.graph.by_id.get(row.parent or "")
            if parent and parent.start >= row.start and row not in self.mends:
                self._back_up_to(length)
                return self._follow(Mend("cycle", row, self._preceding(row), evidence=parent))
        return None

    # Links that lead to the wrong row

    def _find_retries(self) -> dict[Entry, list[Entry]]:
        """Each prompt that was sent again after an API error, with all its sends."""
        retries: dict[Entry, list[Entry]] = {}
        if not any(row.flags & FAILED for row in self.graph.main):
            return retries
        sends: list[Entry] = []
        failed = False
        for row in self.graph.main:
            if row.flags & FAILED:
                failed = True
            elif row.kind is PROMPT:
                if failed and sends and self.transcript.content(sends[0]) == self.transcript.content(row):
                    sends.append(row)
                    retries[row] = sends
                else:
                    sends = [row]
                failed = False
            elif row.kind in (REPLY, SUMMARY, BOUNDARY) or row.flags & FRESH:
                sends = []
        return retries

    def _misplaced_retry(self, row: Entry) -> Mend | None:
        if not (sends := self.retries.get(row)) or row.parent == sends[0].parent:
            return None
        first, follows = sends[0], self._message_above(row)
        if follows and (follows is first or self.retries.get(follows) is sends):
            return None
        parent = self.graph.by_id.get(first.parent or "")
        if not parent or parent in self.seen or (follows and follows is self._message_above(first)):
            return None
        return Mend("retry", row, parent, evidence=first)

    def _message_above(self, row: Entry) -> Entry | None:
        return _first(self._above(row), MESSAGES)

    def _above(self, row: Entry) -> Iterator[Entry]:
        for _ in range(_NEARBY):
            if not (parent := self.graph.by_id.get(self.graph.parent_id(row) or "")):
                return
            yield (row := parent)

    def _skipped_compaction(self, row: Entry, parent: Entry) -> Mend | None:
        boundary = self.graph.boundary_before(row)
        if not boundary or boundary.start < parent.start or parent.id in self.graph.kept_links:
            return None
        position = self.graph.position(parent) + 1
        following = _first(self.graph.main[position : position + _NEARBY], MESSAGES)
        if following and following.kind is PROMPT and following.start < boundary.start and not row.flags & LATE:
            return None  # a rewind to before the compaction
        crossing = (child for child in self.graph.children(parent.id) if child.start > boundary.start)
        first = min(crossing, key=by_position, default=row) if row.kind is PROMPT else row
        return Mend("compaction", row, self._preceding(first), evidence=boundary)

    def _stranded_branch(self, row: Entry, parent_id: str, parent: Entry | None) -> Entry | None:
        """Splice in a branch that forks off here by accident, and return its end."""
        if parent_id not in self._unexamined:
            self._unexamined[parent_id] = sorted(
                self.graph.children(parent_id) + self._orphans.get(parent, []), key=by_position
            )
        siblings = self._unexamined[parent_id]
        while siblings:
            sibling = siblings.pop()
            if sibling in self.seen or self._was_summarised(sibling):
                continue
            branch = subtree(sibling, self._unwalked_children)
            if (said := self._lost_in(branch, row, parent)) and said[-1] not in self.seen:
                self._leave_exchange(parent)
                if self.path:
                    ahead = _first(self._ahead(), MESSAGES)
                    interleaved = ahead is not None and ahead.start < said[-1].start and bool(_first(said, {PROMPT}))
                    self._follow(Mend("stranded", self.path[-1], said[-1], not interleaved, said[0]))
                return said[-1]
        return None

    def _unwalked_children(self, row: Entry) -> list[Entry]:
        return [child for child in self.graph.children(row.id) + self._orphans.get(row, []) if child not in self.seen]

    @cached_property
    def _orphans(self) -> dict[Entry | None, list[Entry]]:
        """Rows with a broken link, by the row before them: a stranded branch may have a break of its own."""
        graph = self.graph
        dangling = [
            rows[0] for id, rows in graph.jumps.items() if id and id not in graph.by_id and not rows[0].flags & FRESH
        ]
        orphans: dict[Entry | None, list[Entry]] = {}
        for row in dangling + [root for root in graph.children(None) if root.kind in (REPLY, RESULT)]:
            if index := bisect_left(self._linkable, row.start, key=by_position):
                orphans.setdefault(self._linkable[index - 1], []).append(row)
        return orphans

    def _was_summarised(self, row: Entry) -> bool:
        """A child of a kept row that the compaction did not keep."""
        kept = self.graph.kept_links
        return row.parent in kept and row.id not in kept and row.start < self.transcript.compactions[-1].row.start

    def _lost_in(self, branch: list[Entry], row: Entry, parent: Entry | None) -> list[Entry]:
        """The messages of a side branch, unless it was discarded or the client loads them anyway."""
        answered = {tool for other in branch if other.kind is RESULT for tool in other.tools}
        spoken = [other for other in branch if other.kind in (PROMPT, COMMAND) or _says_something(other, answered)]
        spoken = [other for other in spoken if other not in self.failed_sends]
        if not spoken:
            return []
        if spoken[0].kind is REPLY:
            near = _reply_id([parent, *islice(self._above(parent), 50)] if parent else []), _reply_id(self._ahead())
            spoken = [other for other in spoken if not other.reply or other.reply not in near]
        called = {tool for other in spoken for tool in other.tools}
        results = [other for other in branch if other.kind is RESULT and other.tools[0] in called]
        said = sorted([other for other in spoken if other.kind is not COMMAND] + results, key=by_position)
        if not said:
            return []
        if any(other.kind is RESULT and other.start < spoken[0].start for other in branch):
            ahead = _first(self._ahead(), MESSAGES)
            return said if spoken[0].kind is REPLY or not ahead or said[-1].start < ahead.start else []
        forks_late = row.flags & LATE and row.start > said[-1].start
        if spoken[0].kind is not REPLY:  # a rewind, unless late bookkeeping made the fork
            return said if forks_late else []
        if forks_late and not row.flags & FAILED:
            return said
        # Of two answers to one request, the side one is an attempt that the client gave up.
        ahead = _first(self._ahead(), SENT | {UNREADABLE})
        is_one_reply = all(other.kind is REPLY and other.reply == said[0].reply for other in said)
        return [] if is_one_reply and ahead and (ahead.kind is REPLY or ahead.reply) else said

    def _leave_exchange(self, parent: Entry | None) -> None:
        """Back out of the reply that the fork is in, so that nothing comes between a call and its result."""
        reply = parent and parent.reply
        length = len(self.path)
        for steps, row in enumerate(self._ahead(), 1):
            if row.kind is RESULT or (reply and row.reply == reply):
                length = len(self.path) - steps
            elif row.kind in MESSAGES:
                break
        self._back_up_to(length)


def _first(rows: Iterable[Entry], kinds: Iterable[str]) -> Entry | None:
    return next((row for row in rows if row.kind in kinds), None)


def _reply_id(rows: Iterable[Entry]) -> str | None:
    """The id of the nearest reply, unless a prompt comes first."""
    return next((row.reply for row in rows if row.reply or row.kind is PROMPT), None)


def _says_something(row: Entry, answered: set[str]) -> bool:
    return row.kind is REPLY and not row.flags & THINKING and (not row.tools or not answered.isdisjoint(row.tools))
