"""Intended history less resumed history: what each client loses."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from ..core.chains import Index
from ..core.entry import HIDDEN, MESSAGES, Client, Entry, Resumed
from ..core.session import Transcript
from .graph import Graph
from .history import intended


class Loss(NamedTuple):
    resumed: Resumed
    lost: frozenset[Entry]  # intended messages that damage keeps from this client


class Analysis:
    """A transcript, its intended history, and three views of the loss that tell the layers of damage apart."""

    def __init__(self, transcript: Transcript, clients: list[Client], tip: str | None = None) -> None:
        self.transcript = transcript
        self.clients = clients
        self.graph = Graph(transcript)
        self.chosen = self.graph.by_id.get(tip or "")
        self.history = intended(self.graph, self.chosen)
        self.messages = [row for row in self.history.rows if row.kind in MESSAGES]
        self._readable = not (transcript.damage or transcript.violations or transcript.unnamed)

    @cached_property
    def as_written(self) -> list[Loss]:
        """What the clients lose today."""
        if self._readable:
            return self._losses(self.graph.written, True)
        return self._losses(Index([row for row in self.transcript.entries if not row.flags & HIDDEN]), True)

    @cached_property
    def once_readable(self) -> list[Loss]:
        """What they would lose if they could read every row."""
        if self._readable and not any(loss.resumed.failure for loss in self.as_written):
            return self.as_written
        return self._losses(self.graph.written, False)

    @cached_property
    def by_links(self) -> list[Loss]:
        """What they would lose if, too, no id were repeated: the loss that the graph alone is to blame for."""
        if not (self.worst.lost or self.worst.resumed.failure):
            return self.as_written
        is_unique = self.graph.rows is self.transcript.entries
        return self.once_readable if is_unique else self._losses(self.graph.index, False)

    @cached_property
    def lost_by_links(self) -> frozenset[Entry]:
        return frozenset().union(*(loss.lost for loss in self.by_links))

    @cached_property
    def chain_index(self) -> dict[Entry, int]:
        return {row: index for index, row in enumerate(self.history.chain)}

    def _losses(self, index: Index, as_written: bool) -> list[Loss]:
        missing: dict[int, frozenset[Entry]] = {id(self.history.rows): frozenset()}  # clients often share one list
        losses = []
        for resumed in self.transcript.resume(index, self.clients, as_written):
            if id(resumed.rows) not in missing:
                missing[id(resumed.rows)] = frozenset(self.messages).difference(self.counted(resumed.rows))
            losses.append(Loss(resumed, missing[id(resumed.rows)]))
        return losses

    def counted(self, rows: Sequence[Entry]) -> Sequence[Entry]:
        return rows if self.graph.rows is self.transcript.entries else [self.graph.counted(row) for row in rows]

    @cached_property
    def worst(self) -> Loss:
        return max(self.as_written, key=lambda loss: (len(loss.lost), bool(loss.resumed.failure)))

    @property
    def resumed(self) -> int:
        """How many of the intended messages the worst client loads."""
        return len(self.messages) - len(self.worst.lost)

    def label(self, losses: Sequence[Loss]) -> str:
        """The clients of these losses in words, such as "Claude Code 2.1.81 and later"."""
        runs: list[list[Client]] = []
        for client in (loss.resumed.client for loss in losses):
            if runs and self.clients.index(client) == self.clients.index(runs[-1][-1]) + 1:
                runs[-1].append(client)
            else:
                runs.append([client])
        return f"{runs[0][0].agent} {', '.join(_releases(run[0].first, run[-1].last) for run in runs)}".strip()


def _releases(first: str, last: str) -> str:
    if not first or first == last:
        return last
    return f"{first} to {last}" if last else f"{first} and later"
