"""A model of Claude Code's loader: choose a tip, walk back, add what belongs to the chain."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from ...model import ASIDE, BOUNDARY, PROGRESS, RESULT, SENT, Client, Compaction, Entry, Resumed, moment
from . import context
from .clients import EPHEMERAL, REFORMATTED, TURN, UNKNOWN, Generation, generation_of

LARGE = 5 << 20  # above this, the clients pick a branch before they parse the file
_BRIDGE_SECONDS = 5


class Pointer(NamedTuple):
    """The last `last-prompt.leafUuid`."""

    id: str
    explicit: bool  # set by a rewind, with no row written since


class Kept(NamedTuple):
    """What a compaction says that it keeps, in either of its two notations."""

    anchor: str
    listed: tuple[str, ...] | None
    head: str
    tail: str

    def ids(self, by_id: Mapping[str, Entry], use_list: bool = True) -> list[str] | None:
        """None if the client cannot find them all, in which case it keeps none."""
        if use_list and self.listed is not None:
            return list(self.listed) if all(id in by_id for id in self.listed) else None
        ids: dict[str, None] = {}
        row = by_id.get(self.tail)
        while row and row.id not in ids:
            ids[row.id] = None
            if row.id == self.head:
                return list(ids)[::-1]
            row = by_id.get(row.parent or "")
        return None

    def links(self, ids: list[str], by_id: Mapping[str, Entry]) -> dict[str, str]:
        """Thread the rows between the anchor and its children."""
        if not ids or self.anchor not in by_id:
            return {}
        children = {row.id: ids[-1] for row in by_id.values() if row.parent == self.anchor}
        return children | dict(zip(ids, [self.anchor, *ids], strict=False))


class Session(NamedTuple):
    """What the loader needs besides the rows."""

    size: int
    pointer: Pointer | None
    compactions: list[Compaction]
    kept: Kept | None  # of the last compaction
    typed_by_hand: bool


class Sender:
    """Turns chains into requests. Clients mostly agree, so each distinct answer is worked out once."""

    def __init__(self) -> None:
        self._answers: list[tuple[list[Entry], list[Entry], bool, list[Entry]]] = []

    def __call__(self, chain: list[Entry], rows: Iterable[Entry], by_call: bool) -> list[Entry]:
        said = [row for row in chain if row.kind in SENT]
        on_chain = set(said)
        spare = [row for row in rows if row not in on_chain and (row.reply or row.kind is RESULT)]
        by_call = by_call and bool(spare)
        for earlier, earlier_spare, earlier_by_call, answer in self._answers:
            if (earlier_by_call, earlier_spare, earlier) == (by_call, spare, said):
                return answer
        answer = context.sent(said, context.companions(said, spare, by_call))
        self._answers.append((said, spare, by_call, answer))
        return answer


class Loader:
    def __init__(self, session: Session, rows: list[Entry], send: Sender) -> None:
        self.session = session
        self.send = send
        self.rows = rows
        self.by_id = {row.id: row for row in rows}  # the last copy of an id wins
        self._chains: dict[tuple[Entry, bool], list[Entry]] = {}
        self._views: dict[bool, tuple[dict[str, Entry], dict[str, str]]] = {}

    def resume(self, client: Client) -> Resumed:
        generation = generation_of(client)
        chooser, branch = self._preselect(generation)
        tip = self._tip(generation, branch)
        if tip is None:
            return Resumed(client, tip=chooser)
        start = self._last_turn(tip, generation) if generation.uses_pointer else tip
        chain = self._written_chain(start, generation)
        skipped = self._skipped(chain, generation)
        ends_badly = chain[-1].parent and chain[-1].kind is not BOUNDARY
        if skipped or (ends_badly and generation.uses_pointer) or (branch and not generation.uses_pointer):
            chain = self._client_chain(start, generation, branch)
        chain, loaded = chain[::-1], self._view(generation)[0].values()
        rows = self.send(chain, loaded, generation.heals_records)
        if not branch or generation.heals_records:
            return Resumed(client, rows, chooser or tip, skipped=skipped)
        fewer = self.send(chain, [row for row in branch if row.reply or row.kind is RESULT], False)
        misread = bool(self._reformatted) and not generation.uses_pointer
        forgone = list(set(rows).difference(fewer)) if len(fewer) < len(rows) else []
        return Resumed(client, fewer, chooser or tip, skipped=skipped, forgone=forgone, misread=misread)

    # Which rows the client has

    def _view(self, generation: Generation) -> tuple[dict[str, Entry], dict[str, str]]:
        """The rows left after compactions are applied, and the parents that those override."""
        use_list = generation.uses_pointer and self.session.kept is not None
        if use_list not in self._views:
            self._views[use_list] = self._apply_compactions(use_list)
        return self._views[use_list]

    def _apply_compactions(self, use_list: bool) -> tuple[dict[str, Entry], dict[str, str]]:
        compactions, kept = self.session.compactions, self.session.kept
        ids = kept.ids(self.by_id, use_list) if kept else []
        prunes = self.session.size > LARGE or any(compaction.kept for compaction in compactions)
        if not compactions or ids is None or not prunes or compactions[-1].row.id not in self.by_id:
            return self.by_id, {}
        floor, spared = compactions[-1].row.start, set(ids)
        by_id = {id: row for id, row in self.by_id.items() if row.start >= floor or id in spared}
        return by_id, kept.links(ids, by_id) if kept else {}

    def _preselect(self, generation: Generation) -> tuple[Entry | None, Collection[Entry]]:
        """In a large file: the last line, if it chose the branch, and the only rows that get parsed."""
        session = self.session
        if session.size <= LARGE or session.kept:
            return None, ()
        by_id, _ = self._view(generation)
        ignored = ASIDE if generation.uses_pointer else ASIDE | REFORMATTED
        last = next((row for row in reversed(self.rows) if not row.flags & ignored and row.id in by_id), None)
        if not last:
            return None, ()
        chain = self._written_chain(last, generation)
        if generation.uses_pointer:
            pointed = by_id.get(session.pointer.id) if session.pointer else None
            chains = [chain, self._written_chain(pointed, generation)] if pointed and pointed is not last else [chain]
            if any(each[-1].parent and each[-1].parent not in by_id for each in chains):
                return None, ()
            return None if pointed else last, dict.fromkeys(row for each in chains for row in each)
        if reformatted := self._reformatted:
            chain = chain[: next((index for index, row in enumerate(chain) if row.flags & REFORMATTED), len(chain))]
        size = session.size - (session.compactions[-1].row.start if session.compactions else 0)
        if size <= LARGE or 2 * sum(row.size for row in chain) > size:
            return None, ()
        return last, dict.fromkeys(chain + reformatted)

    @cached_property
    def _reformatted(self) -> list[Entry]:
        return [row for row in self.rows if row.flags & REFORMATTED]

    @staticmethod
    def _drops(generation: Generation, row: Entry) -> bool:
        if generation.loads_progress:
            return bool(row.flags & (EPHEMERAL | UNKNOWN))
        return row.kind is PROGRESS or bool(row.flags & UNKNOWN)

    # Choosing the tip

    def _tip(self, generation: Generation, branch: Collection[Entry]) -> Entry | None:
        by_id, links = self._view(generation)

        def eligible(rows: Iterable[Entry]) -> Entry | None:
            for row in rows:
                if not (row.flags & ASIDE or self._drops(generation, row)) and (not branch or row in branch):
                    if by_id.get(row.id) is row:
                        return row
            return None

        if not generation.uses_pointer:
            return eligible(self._newest_first)
        # The newest generation is not misled by an old row that is repeated at the end.
        last = eligible(reversed(by_id.values()) if generation.heals_records else reversed(self.rows))
        pointer = self.session.pointer
        pointed = eligible([by_id[pointer.id]]) if pointer and pointer.id in by_id else None
        if not (pointer and pointed and last) or pointed is last:
            return last
        if pointer.explicit:
            return pointed
        if links and not pointed.flags & TURN and not generation.heals_records:
            return last
        return last if pointed in self._written_chain(last, generation) else pointed

    @cached_property
    def _moments(self) -> dict[Entry, float]:
        return {row: seconds for row in self.by_id.values() if (seconds := moment(row.time)) is not None}

    @cached_property
    def _newest_first(self) -> list[Entry]:
        moments = self._moments
        newest_first = sorted(moments, key=moments.__getitem__, reverse=True)  # stable: the first wins a tie
        if self.session.typed_by_hand and len(set(moments.values())) < len(self.by_id):
            return self.rows[::-1]
        return newest_first

    def _last_turn(self, tip: Entry, generation: Generation) -> Entry:
        """From 2.1.146 a tip that leads to no message gives way to the newest message."""
        if tip.flags & TURN or any(row.flags & TURN for row in self._written_chain(tip, generation)):
            return tip
        by_id, _ = self._view(generation)
        return next((row for row in self._newest_first if row.flags & (TURN | ASIDE) == TURN and row.id in by_id), tip)

    # Walking back

    def _written_chain(self, tip: Entry, generation: Generation) -> list[Entry]:
        """From the tip back along the links as they are written."""
        by_id, links = self._view(generation)
        key = (tip, bool(links))
        if key not in self._chains:
            chain: dict[Entry, None] = {}
            row: Entry | None = tip
            while row and row not in chain:
                chain[row] = None
                if row.kind is BOUNDARY:
                    break
                row = by_id.get((links.get(row.id, row.parent) if links else row.parent) or "")
            self._chains[key] = list(chain)
        return self._chains[key]

    def _skipped(self, chain: list[Entry], generation: Generation) -> list[Entry]:
        """Rows of the chain whose parent this client neither loads nor steps over."""
        odd = [
            (chain[index], row) for index, row in enumerate(chain[1:]) if row.kind is PROGRESS or row.flags & UNKNOWN
        ]
        return [child for child, parent in odd if self._loses(generation, child, parent)]

    def _loses(self, generation: Generation, child: Entry, parent: Entry) -> bool:
        steps_over = parent.kind is PROGRESS and not generation.loads_progress and parent.start < child.start
        return self._drops(generation, parent) and not steps_over

    def _client_chain(self, tip: Entry, generation: Generation, branch: Collection[Entry]) -> list[Entry]:
        """The walk in full, for a chain that this client does not follow as written."""
        by_id, links = self._view(generation)
        bridge = _Bridge(self._moments, by_id.values()) if generation.uses_pointer else None
        chain: dict[Entry, None] = {}
        row: Entry | None = tip
        loaded = tip
        while row:
            chain[row] = None
            loaded = loaded if row.kind is PROGRESS else row
            if row.kind is BOUNDARY or not (parent_id := links.get(row.id, row.parent)):
                break
            parent = by_id.get(parent_id)
            if (
                not parent
                or parent in chain
                or self._loses(generation, row, parent)
                or (branch and parent not in branch)
            ):
                parent = bridge.nearest(loaded, chain) if bridge else None
            row = parent
        return list(chain)


class _Bridge:
    """Finds the newest row, not yet on the chain, that is at most five seconds older than an orphan."""

    def __init__(self, moments: dict[Entry, float], rows: Collection[Entry]) -> None:
        self._moments = moments
        usable = [
            row for row in rows if row in moments and row.kind is not PROGRESS and not row.flags & (ASIDE | UNKNOWN)
        ]
        self._rows = sorted(usable, key=moments.__getitem__, reverse=True)[::-1]  # of equals, the first is last
        self._skip: dict[int, int] = {}  # over rows already taken, so that equal times stay linear

    def nearest(self, orphan: Entry, taken: Collection[Entry]) -> Entry | None:
        if (seconds := self._moments.get(orphan)) is None:
            return None
        start = index = bisect_right(self._rows, seconds, key=self._moments.__getitem__) - 1
        while index >= 0 and self._rows[index] in taken:
            index = self._skip.get(index, index - 1)
        if index < start:
            self._skip[start] = index
        found = self._rows[index] if index >= 0 else None
        return found if found and round(seconds - self._moments[found], 3) <= _BRIDGE_SECONDS else None
