"""A session's title, and its line in `list`. Only a few records are read for them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

from ..adapter.agent import Agent
from ..adapter.authorship import CompletesSummary, SummarisesSample
from ..adapter.home import Summary
from ..core.blocks import Block, gist
from ..core.entry import COMMAND, PROMPT
from ..core.session import Origin, Session
from ..patterns import lazy_pattern
from ..storage.sample import Sample
from ..values import UUID_PATTERN
from ..words import shortened
from .records import COMMAND_LINE, attributed, typed_text

OPENING_RECORDS = 50  # a title is looked for in no more records than this
_ID_AT_THE_END = lazy_pattern(rf"[-_]({UUID_PATTERN.pattern}|[0-9a-f]{{8}})$")


class Opening(NamedTuple):
    """How a session begins."""

    prompt: str  # the first prompt that the user typed, not counting commands
    command: str  # the first command, if one came before that prompt
    other: str  # the first other text in the user's voice, such as a notification

    @property
    def title(self) -> str:
        return shortened(self.prompt or self.command or self.other)


def opening_of(records: Iterable[list[Block]]) -> Opening:
    """`records` gives the attributed blocks of each record in the user's voice."""
    command = other = ""
    for blocks in islice(records, OPENING_RECORDS):
        command = command or typed_text(block for block in blocks if block.name == COMMAND_LINE)
        if prompt := typed_text(block for block in blocks if block.name != COMMAND_LINE).strip():
            return Opening(prompt, command, other)
        other = other or gist(blocks)
    return Opening("", command, other)


def title_of(session: Session) -> str:
    """The title that the session was given, or else the first words that its user typed."""
    rows = (row for row in session.entries if row.kind in (PROMPT, COMMAND))
    return session.given_title() or opening_of(attributed(session.agent, session.record(row)) for row in rows).title


def summary_of(session: Session) -> Summary:
    agent = session.agent
    facts = title_of(session), session.project, session.last_active() or 0, session.source.size
    summary = Summary(
        session.id or _id_in_name(session.path), session.path, agent.format, *facts, key=session.origin.key
    )
    return agent.completed(summary, session) if isinstance(agent, CompletesSummary) else summary


def summary_of_sample(agent: Agent[Any], sample: Sample) -> Summary:
    """Describe a session from the two ends of its file alone."""
    if isinstance(agent, SummarisesSample):
        return agent.summarise(sample)
    return summary_of(agent.read(Origin(sample.path, sample.ends())))._replace(size=sample.source.size)


def _id_in_name(path: str) -> str:
    """The id of a session whose rows no longer give one. Most agents put it at the end of the file's name."""
    stem = os.path.splitext(os.path.basename(path))[0]
    return found[1] if (found := _ID_AT_THE_END.search(stem)) else stem
