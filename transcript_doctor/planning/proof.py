"""The proof of a repair. The intended history is a guess, so the proof never uses it.

The module `contents` checks each round of edits. This module checks the end result: it compares what each client loads
with what that client loaded before, and with the links of the old file as they are written.
"""

from __future__ import annotations

from collections.abc import Sequence, Set
from itertools import pairwise
from math import inf

from ..adapter.abilities import NamesSessionInHeaders, owner_of
from ..adapter.gaps import has_guessed_id
from ..analysis.loss import Analysis, name_of
from ..core.entry import ASIDE, FRESH, LATE, MESSAGES, NAMELESS, PROMPT, RESULT, SUMMARY, Entry, by_position, is_too_old
from ..core.fix import Fix, Waiver
from ..core.session import Session
from ..storage.source import Splice
from ..words import count
from .contents import Objection, Round, words

Link = tuple[Entry, Entry]  # two messages that load one after the other

_NEARBY = 200  # the most rows of bookkeeping that are searched between two messages


class Proof:
    """`follow` and `conclude` raise `Objection` if the repair does harm.

    Both methods rebind fields and never mutate them, so a shallow copy is independent.
    """

    def __init__(self, before: Analysis) -> None:
        self.before = before
        self.graph = before.graph
        self._now: dict[Entry, Entry] | None = None  # each original row, as the rounds so far have left it
        self._declared: set[Entry] = set()  # original rows that a fix said it would change or remove
        self._waived: set[Waiver] = {Waiver.UNLOADS} if before.chosen else set()  # the user chose the branch

    def follow(self, old: Session, new: Session, splices: list[Splice], fixes: list[Fix]) -> None:
        """Check one round of edits, and keep track of the rows."""
        successors = Round(old, new, splices, fixes).successors
        declared = {row for fix in fixes for row in (*fix.removes, *fix.rewrites)}
        self._waived = self._waived.union(*(fix.waivers for fix in fixes if not fix.safe))
        if self._now is None:
            self._declared, self._now = declared, successors
        else:
            self._declared = self._declared | {original for original, row in self._now.items() if row in declared}
            self._now = {original: successors[row] for original, row in self._now.items() if row in successors}

    def conclude(self, after: Analysis) -> None:
        """Check what each client loads from the repaired file."""
        if self._now is None:
            return
        originals = dict(zip(self._now.values(), self.before.counted(list(self._now)), strict=True))
        checked: list[tuple[Sequence[Entry], Sequence[Entry], Entry | None]] = []
        # An edit can change which release wrote the last row, and so which clients seem to apply.
        clients = self.before.clients
        for client, old, new in zip(clients, self.before.resumed_by(clients), after.resumed_by(clients), strict=True):
            tip = originals.get(new.tip) if new.tip else None
            if tip and tip.flags & LATE:
                tip = None  # late bookkeeping does not show which branch the user chose
            if (old.rows, new.rows, tip) in checked:
                continue
            checked.append((old.rows, new.rows, tip))
            if list(map(self._now.get, old.rows)) == new.rows:
                continue
            had = [self._standing_for(row, originals) for row in old.rows if row.kind in MESSAGES]
            has = [originals[row] for row in new.rows if row in originals]
            try:
                self._compare(had, has, tip)
            except Objection as objection:
                raise Objection(f"make {name_of([[client]])} {objection}") from None

    def _standing_for(self, row: Entry, originals: dict[Entry, Entry]) -> Entry:
        """Of two copies of a row, the one that the repair kept."""
        successor = self._now.get(row) if self._now else None
        return originals[successor] if successor else row

    def _compare(self, had: list[Entry], has: list[Entry], tip: Entry | None) -> None:
        """Compare what one client `had` loaded with what it `has` now. Both are given as rows of the old file."""
        messages = [row for row in has if row.kind in MESSAGES]
        was_loaded, is_loaded = set(had), set(has)
        if Waiver.UNLOADS not in self._waived and (lost := self._lost(had, has, tip)):
            raise Objection(f"lose {count(len(lost), 'message')} that it loads now")
        # A compaction that could not be read before may now put the rows that it keeps after its summary.
        movable = self._declared | {row for row in has if self._is_kept_by_compaction(row)}
        if _reorders(had, has, {row for row in was_loaded & is_loaded if not row.tools} - movable):
            raise Objection("load messages in an order that is neither the present one nor the file's")
        jumps = [(earlier, later) for earlier, later in pairwise(messages) if later.parent != earlier.id]
        new_links = [link for link in jumps if self._is_new_link(*link)]
        for earlier, later in new_links:
            if not (earlier in was_loaded and later in was_loaded):
                self._check_link(earlier, later, was_loaded)
        if Waiver.JOINS not in self._waived and joins_sessions(self.before.session, messages, was_loaded):
            raise Objection("load another session's messages with this one's")
        if Waiver.REVIVES not in self._waived and self._revives(messages, was_loaded):
            raise Objection("load a branch that was rewound")
        if Waiver.REVIVES not in self._waived and (
            self._adds_behind_a_bridge(messages, new_links, was_loaded)
            or self._adds_short_of_a_summary(messages, was_loaded)
        ):
            raise Objection("load messages that a summary replaced")

    def _is_kept_by_compaction(self, row: Entry) -> bool:
        return row.id in self.graph.kept_links and row.start < self.before.session.compactions[-1].row.start

    # What may stop loading

    def _lost(self, had: list[Entry], has: list[Entry], tip: Entry | None) -> list[Entry]:
        """The messages that stop loading, although no fix declared that and the old file had not left them behind."""
        was_loaded, is_loaded = set(had), set(has)
        if not (unloaded := [row for row in had if row not in is_loaded]):
            return []
        session = self.before.session
        declared = {self.graph.counted(row) for row in self._declared} | self._declared
        calls = {tool for row in declared for tool in row.tools}
        summary = next((row for row in reversed(has) if row.kind == SUMMARY and row not in was_loaded), None)
        line = self._ancestry([*has, tip] if tip else has)
        opening = next((row for row in has if row.kind in MESSAGES), None)
        latest_child = {self._parent(row): row for row in sorted(line, key=by_position) if not row.flags & LATE}
        forks: dict[Entry, tuple[Entry | None, Entry]] = {}

        def is_summarised(row: Entry) -> bool:
            return summary is not None and row.start < summary.start and (bool(summary.flags & FRESH) or row in line)

        def is_left_behind(row: Entry) -> bool:
            if row in declared or row.flags & ASIDE or not calls.isdisjoint(row.tools) or is_summarised(row):
                return True
            if row in line:
                return False
            fork, first = self._fork_of(row, line, forks)
            if fork is None:  # another tree: the file must have begun again after it
                return opening is not None and self.graph.restarts_between(row, opening)
            taken = latest_child.get(fork, first)
            # If the branch hangs from the fork only by our guess at a torn row's id, the file shows no rewind.
            return taken.start > first.start and taken.time >= first.time and not has_guessed_id(session, first)

        def gives_way_to_a_retry(row: Entry) -> bool:
            """A prompt in another tree is no retry, unless both prompts can be the conversation's first row."""
            return words(session, row) in retries and not (row.parent and self._fork_of(row, line, forks)[0] is None)

        lost = [row for row in unloaded if not is_left_behind(row)]
        retries = {words(session, row) for row in has if row.kind == PROMPT and row not in was_loaded} if lost else ()
        return [row for row in lost if not gives_way_to_a_retry(row)]

    def _ancestry(self, rows: list[Entry]) -> set[Entry]:
        found: set[Entry] = set()
        for start in rows:
            row: Entry | None = start
            while row and row not in found:
                found.add(row)
                row = self._parent(row)
        return found

    def _fork_of(
        self, row: Entry, line: set[Entry], known: dict[Entry, tuple[Entry | None, Entry]]
    ) -> tuple[Entry | None, Entry]:
        """The row of `line` from which this row's branch hangs, and the first row of that branch."""
        path = {row: None}
        while row not in known and (parent := self._parent(row)) and parent not in line and parent not in path:
            path[row := parent] = None
        parent = self._parent(row)
        fork = known.get(row) or (parent if parent in line else None, row)
        known.update(dict.fromkeys(path, fork))
        return fork

    # What may start loading

    def _is_new_link(self, earlier: Entry, later: Entry) -> bool:
        if later.kind == RESULT or _belong_together(earlier, later):
            return False
        message, between = self._message_above(later)
        return message != earlier.id or any(row.flags & NAMELESS for row in between)

    def _check_link(self, earlier: Entry, later: Entry, was_loaded: set[Entry]) -> None:
        session = self.before.session
        owners = {owner_of(session, earlier), owner_of(session, later)} - {""}
        if len(owners) > 1 and Waiver.JOINS not in self._waived:
            raise Objection("load another session's messages with this one's")
        uncompacts = later.flags & FRESH and earlier not in was_loaded
        if uncompacts and Waiver.REVIVES not in self._waived:
            raise Objection("load messages that a summary replaced")
        last_copy = self.graph.written.by_id.get(later.id, later)  # Of a repeated row, a client reads the last copy.
        if _is_old_copy(earlier, last_copy) and self._waived.isdisjoint((Waiver.REVIVES, Waiver.JOINS)):
            raise Objection("load a message after one that is newer than it")

    def _adds_behind_a_bridge(self, messages: list[Entry], new_links: list[Link], was_loaded: set[Entry]) -> bool:
        """Whether a client that jumps from a broken link to rows before a compaction now loads more of those rows."""
        bridges = [link for link in new_links if was_loaded.issuperset(link) or link[1].flags & FRESH]
        gained = (row.start for row in messages if row not in was_loaded and row.id not in self.graph.kept_links)
        first_gained = min(gained, default=inf) if bridges else inf
        return any(
            (boundary := later if later.flags & FRESH else self.graph.boundary_before(later))
            and max(first_gained, earlier.start) < boundary.start
            for earlier, later in bridges
        )

    def _adds_short_of_a_summary(self, messages: list[Entry], was_loaded: set[Entry]) -> bool:
        """Whether a client loads more of the rows before the last summary, and nothing that came after that summary.

        A rewind to before a compaction leaves a newer message. Without one, the client has merely missed the summary.
        """
        summary = next((row for row in reversed(self.graph.main) if row.kind == SUMMARY and row.flags & FRESH), None)
        if not summary or self.before.chosen:
            return False
        if any(row.start >= summary.start and not "" < row.time < summary.time for row in messages):
            return False
        session = self.before.session
        gained = (row for row in messages if row not in was_loaded and row.id not in self.graph.kept_links)
        return any(row.start < summary.start and owner_of(session, row) == owner_of(session, summary) for row in gained)

    def _revives(self, messages: list[Entry], was_loaded: set[Entry]) -> bool:
        """Whether two prompts now load that hang off the same message in the old file, as a rewind leaves them."""
        first_after: dict[str, Entry] = {}
        for prompt in sorted((row for row in messages if row.kind == PROMPT), key=by_position):
            message, between = self._message_above(prompt)
            above = self.graph.by_id.get(message or "")
            if not message or (above and above.start > prompt.start):  # no rewind links down the file
                continue
            first = first_after.setdefault(message, prompt)
            # Bookkeeping that was written late, under a stale parent, makes the same shape by accident.
            is_accident = any(row.flags & LATE and row.start > first.start for row in between)
            if first != prompt and not is_accident and not was_loaded.issuperset((first, prompt)):
                return True
        return False

    # The old file's links

    def _parent(self, row: Entry) -> Entry | None:
        return self.graph.threaded.parent(row)

    def _message_above(self, row: Entry) -> tuple[str | None, list[Entry]]:
        """The id of the nearest message or missing row above this one, and the rows in between."""
        between: list[Entry] = []
        while (parent := self._parent(row)) and parent.kind not in MESSAGES:
            if len(between) == _NEARBY:
                return None, between
            between.append(row := parent)
        return self.graph.parent_id(row), between


def joins_sessions(session: Session, messages: Sequence[Entry], was_loaded: Set[Entry]) -> bool:
    """Whether messages of two sessions newly load together, in a format whose rows simply follow one another."""
    if session.agent.parent_key or not isinstance(session.agent, NamesSessionInHeaders):
        return False
    return len({owner_of(session, row) for row in messages}) > max(
        1, len({owner_of(session, row) for row in was_loaded})
    )


def _belong_together(earlier: Entry, later: Entry) -> bool:
    """Whether the old file links the two, or gives them as parts of one reply, or as a call's result and next part."""
    is_parallel = earlier.kind == RESULT and earlier.parent is not None and earlier.parent == later.parent
    return later.parent == earlier.id or (later.reply is not None and (later.reply == earlier.reply or is_parallel))


def _is_old_copy(earlier: Entry, later: Entry) -> bool:
    """Whether `later` stands below `earlier` but is older, which suggests that it is a copy of an old row."""
    is_below = earlier.kind != RESULT and later.kind != SUMMARY and earlier.start < later.start
    return is_below and is_too_old(later, after=earlier)


def _reorders(had: list[Entry], has: list[Entry], among: set[Entry]) -> bool:
    """Whether two messages now load in an order that differs from the old load, the lines and the links alike."""
    rank = {row: at for at, row in enumerate(dict.fromkeys(had))}
    return any(
        rank[earlier] > rank[later] and earlier.start > later.start and not _belong_together(earlier, later)
        for earlier, later in pairwise(row for row in dict.fromkeys(has) if row in among)
    )
