"""The whole text of a session, message by message."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from .. import registry
from ..adapter.home import Remnant
from ..analysis.branches import SideBranch, remover, surroundings
from ..analysis.loss import Analysis
from ..checking.scanning import load_of
from ..core.blocks import Block
from ..core.entry import COMMAND, MESSAGES, PROMPT, REPLY, RESULT, SUMMARY, Entry, by_position
from ..planning.rescue import as_main
from ..sessions.find import DELETED
from ..sessions.remnants import lost_and_found
from ..sessions.resolve import Target, open_session
from ..storage import backups
from ..words import count

Only = Literal["resumed", "lost", "discarded"]

_SPEAKERS = {PROMPT: "user", COMMAND: "user", REPLY: "assistant", RESULT: "tool", SUMMARY: "summary"}


class Message(NamedTuple):
    line: int | None  # None if it comes from another file
    role: str  # user, assistant, tool, summary, system or unknown
    status: Only
    blocks: list[Block]
    source: str = "transcript"
    time: str = ""

    @property
    def text(self) -> str:
        return "\n\n".join(block_text(block) for block in self.blocks)


class Aside(NamedTuple):
    """Messages that the conversation left behind."""

    reason: str
    messages: Iterable[Message]


class Export(NamedTuple):
    path: str
    title: str
    project: str
    agent: str
    tally: str  # what resume makes of it, in words
    parts: Iterable[Message | Aside]  # gone through once
    found: list[Message]  # in torn lines and other files

    def messages(self) -> Iterator[Message]:
        yield from (part for part in self.parts if isinstance(part, Message))
        yield from self.found


@contextmanager
def export(target: Target, client: str | None, only: Only | None) -> Iterator[Export]:
    if (gone := target.deleted) and not os.path.exists(target.path):
        agent = registry.agent_for(gone.format)
        remnants = agent.home.remnants(gone.path, gone.id) if only in (None, "lost") else []
        yield Export(gone.path, gone.title, gone.project, agent.name, DELETED.message, (), list(map(_found, remnants)))
        return
    with open_session(target) as session:
        analysis = Analysis(session, client)
        if not analysis.graph.main:
            analysis = Analysis(as_main(session), client)
        found = list(map(_found, lost_and_found(session))) if only in (None, "lost") else []
        parts = _Parts(analysis, "backup" if backups.is_ours(session.path) else "transcript").of(only)
        today = load_of(analysis, analysis.newest)
        tally = f"{today.clients} resumes {today.resumed:,} of its {count(len(analysis.messages), 'message')}"
        yield Export(session.path, session.name(), session.project, session.agent.name, tally, parts, found)


class _Parts:
    def __init__(self, analysis: Analysis, source: str) -> None:
        self.analysis = analysis
        self.source = source
        self.loss = analysis.newest
        self.loaded = analysis.counted(self.loss.resumed.rows)
        self.left_out = set(self.loss.resumed.left_out)
        self.is_loaded = set(self.loaded) - self.left_out

    def of(self, only: Only | None) -> Iterator[Message | Aside]:
        if only == "resumed":
            return self._messages((row for row in self.loaded if row in self.is_loaded), only)
        if only == "lost":
            return self._messages((row for row in self.analysis.messages if row not in self.is_loaded), only)
        _, summarised, branches = self.analysis.once(surroundings)
        if only == "discarded":
            rows = sorted([*summarised, *(row for branch in branches for row in branch.messages)], key=by_position)
            return self._messages((row for row in rows if row not in self.is_loaded), only)
        return self._whole(summarised, branches)

    def _whole(self, summarised: list[Entry], branches: list[SideBranch]) -> Iterator[Message | Aside]:
        if summarised:
            reason = f"{count(len(summarised), 'message')} that {remover(self.analysis)} replaced"
            yield Aside(reason, self._messages(summarised, "discarded"))
        waiting = sorted(branches, key=lambda branch: -branch.messages[0].start)
        for row in self.analysis.history.rows:
            while waiting and row.kind == PROMPT and waiting[-1].messages[0].start < row.start:
                yield self._aside(waiting.pop())
            yield from self._messages([row], self._status(row))
        yield from map(self._aside, reversed(waiting))

    def _status(self, row: Entry) -> Only:
        if row in self.is_loaded:
            return "resumed"
        return "discarded" if row.kind not in MESSAGES and row in self.left_out else "lost"

    def _aside(self, branch: SideBranch) -> Aside:
        reason = f"{count(len(branch.messages), 'message')} on another branch"
        return Aside(reason, self._messages(branch.messages, "discarded"))

    def _messages(self, rows: Iterable[Entry], status: Only) -> Iterator[Message]:
        for row in rows:
            blocks = [block for block in self.analysis.session.blocks(row) if block.text.strip() or block.name]
            if blocks := [block for block in blocks if block.text or block.kind != "thinking"]:
                yield Message(row.line, _SPEAKERS.get(row.kind, "system"), status, blocks, self.source, row.time)


def _found(remnant: Remnant) -> Message:
    block = Block("result" if remnant.role == "tool" else "text", remnant.role or "system", remnant.text, ())
    return Message(remnant.line, remnant.role or "unknown", "lost", [block], remnant.source)


def block_text(block: Block) -> str:
    if block.kind == "call":
        return f"{block.name} {block.text}"
    return block.text or ("" if block.kind == "result" else f"[{block.name}]")
