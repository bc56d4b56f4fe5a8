"""Work out what each client loses: the messages of the intended history that it does not resume."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from ..adapter.editor import Editor
from ..adapter.loader import Client, Loader, Resumed
from ..core.chains import Index
from ..core.entry import HIDDEN, MESSAGES, PROMPT, REPLY, Entry
from ..core.session import Session
from .graph import Graph
from .history import intended


class Loss(NamedTuple):
    """What one client resumes, and what it loses."""

    resumed: Resumed
    lost: frozenset[Entry]  # intended messages that damage keeps from this client


T = TypeVar("T")


class Analysis:
    """A session, its intended history, and what each client loses of that history.

    The loss is worked out in three ways: `as_written`, `once_readable` and `by_links`. Each pretends that one more
    layer of damage has been repaired, so a rule can compare two of them to learn what its own layer costs.
    """

    def __init__(self, session: Session, client: str | None = None, tip: str | None = None) -> None:
        self.session = session
        self.client = client  # the one release to judge by, if the user named it
        self.loader: Loader[Any] = session.agent.loader(session)
        self.clients = self.loader.clients(client)
        self.graph = Graph(session, self.loader)
        self.chosen = self.graph.by_id.get(tip or "")
        self.history = intended(self.graph, self.chosen)
        self.messages = [row for row in self.history.rows if row.kind in MESSAGES]
        self._readable = not (session.bad_lines or session.invalid or session.unnamed)
        self._shared: dict[object, Any] = {}

    def once(self, work: Callable[[Analysis], T]) -> T:
        """Return `work(self)`. The result is cached, so the function runs once however many rules ask for it."""
        if work not in self._shared:
            # A result that referred to this object would form a cycle, and keep the whole session in memory.
            self._shared[work] = work(weakref.proxy(self))
        result: T = self._shared[work]
        return result

    @cached_property
    def editor(self) -> Editor[Any]:
        return self.session.agent.editor(self.session)

    @cached_property
    def as_written(self) -> list[Loss]:
        """What each client loses of the file as it is now."""
        return self._losses(self._legible, True)

    def resumed_by(self, clients: list[Client]) -> list[Resumed]:
        """What each of these clients loads from the file as it is now, even one that is not in `self.clients`."""
        if clients == self.clients:
            results = [loss.resumed for loss in self.as_written]
        else:
            results = self.loader.resume(self._legible, clients, True)
        return [each for each in results for _ in range(each.stands_for)]

    @cached_property
    def _legible(self) -> Index:
        """The rows that the client can read."""
        if self._readable:
            return self.graph.written
        return Index([row for row in self.session.entries if not row.flags & HIDDEN])

    @cached_property
    def once_readable(self) -> list[Loss]:
        """What each client would lose if it could read every row."""
        is_whole = not any(loss.resumed.failure or loss.lost for loss in self.as_written)
        if self._readable and (is_whole or self.loader.reads_all_sound_rows):
            return self.as_written
        return self._losses(self.graph.written, False)

    @cached_property
    def by_links(self) -> list[Loss]:
        """What each client would lose if it could read every row and no id were repeated. Only links cause this."""
        if not (self.worst.lost or self.worst.resumed.failure):
            return self.as_written
        return self._losses(self.graph.index, False) if self.graph.written.has_repeats else self.once_readable

    @cached_property
    def lost_by_links(self) -> frozenset[Entry]:
        return frozenset().union(*(loss.lost for loss in self.by_links))

    @cached_property
    def chain_index(self) -> dict[Entry, int]:
        return {row: index for index, row in enumerate(self.history.chain)}

    def _losses(self, index: Index, as_written: bool) -> list[Loss]:
        losses = []
        previous: Sequence[Entry] = self.history.rows
        lost: frozenset[Entry] = frozenset()
        for resumed in self.loader.resume(index, self.clients, as_written):
            if resumed.rows != previous:  # Clients mostly agree, and a comparison is cheaper than a set.
                previous, lost = resumed.rows, frozenset(self.messages).difference(self.counted(resumed.rows))
            losses.append(Loss(resumed, lost))
        return losses

    def counted(self, rows: Sequence[Entry]) -> Sequence[Entry]:
        """Replace each row that repeats or reuses an id with the row that stands for it in the graph."""
        return [self.graph.counted(row) for row in rows] if self.graph.written.has_repeats else rows

    @cached_property
    def worst(self) -> Loss:
        return max(self.as_written, key=lambda loss: (len(loss.lost), bool(loss.resumed.failure)))

    @property
    def newest(self) -> Loss:
        """The loss on today's release, or on the one that the user named."""
        return self.as_written[-1]

    @property
    def resumed(self) -> int:
        """How many of the intended messages the worst client loads."""
        return self.count_resumed(self.worst)

    def count_resumed(self, loss: Loss) -> int:
        """How many of the intended messages the client of this loss sends to the model."""
        return len(self.messages) - len(loss.lost) - len(self.unsent_prompts(loss))

    def unsent_prompts(self, loss: Loss) -> list[Entry]:
        """The answered prompts that the client leaves out by a rule of its own, although nothing is damaged.

        A prompt with no answer may be a real command of the client, which the model never saw in the first place.
        """
        if not (left_out := {row for row in loss.resumed.left_out if row.kind == PROMPT}):
            return []
        return [row for row, following in pairwise(self.messages) if row in left_out and following.kind == REPLY]

    def like(self, loss: Loss) -> list[Loss]:
        """The losses of all clients that lose as many messages, and fail in the same way, as this one."""
        fate = len(loss.lost), loss.resumed.failure
        return [other for other in self.as_written if (len(other.lost), other.resumed.failure) == fate]

    def label(self, losses: Sequence[Loss]) -> str:
        """The clients of these losses in words, such as "Claude Code 2.1.81 and later"."""
        runs: list[list[Client]] = []
        for resumed, _ in losses:
            at = self.clients.index(resumed.client)
            if not runs or at != self.clients.index(runs[-1][-1]) + 1:
                runs.append([])
            runs[-1] += self.clients[at : at + resumed.stands_for]
        return name_of(runs)


def name_of(runs: list[list[Client]]) -> str:
    """Name runs of consecutive releases, such as "Claude Code 2.1.81 to 2.1.90, 2.1.120 and later"."""
    return f"{runs[0][0].agent} {', '.join(_releases(run[0].first, run[-1].last) for run in runs)}".strip()


def _by_client(losses: list[Loss]) -> list[Loss]:
    """One loss for each client. A loss that stands for several clients is repeated."""
    return [loss for loss in losses for _ in range(loss.resumed.stands_for)]


def side_by_side(ones: list[Loss], others: list[Loss]) -> list[tuple[Loss, Loss]]:
    """Pair up two lists of losses by client. Consecutive clients that would give the same pair share one."""
    pairs = zip(_by_client(ones), _by_client(others), strict=True)
    return list({(one.resumed.client, other.resumed.client): (one, other) for one, other in pairs}.values())


def _releases(first: str, last: str) -> str:
    if not first or first == last:
        return last
    return f"{first} to {last}" if last else f"{first} and later"
