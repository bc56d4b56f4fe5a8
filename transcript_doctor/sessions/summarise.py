"""Describe the sessions in a file as `list` shows them, reading as little of the file as possible."""

from __future__ import annotations

from typing import Any

from ..adapter.agent import Agent
from ..adapter.home import Summary
from ..conversation.summaries import summary_of, summary_of_sample
from ..core.session import Origin, Session
from .identify import sample_of


def summarise(agent: Agent[Any], origin: Origin) -> Summary:
    if origin.in_database:
        return summary_of(agent.read(origin))
    return summary_of_sample(agent, sample_of(origin.path, origin.source))


def summary_for(session: Session) -> Summary:
    """The summary that `list` would give, for a session that has been read already."""
    return summary_of(session) if session.origin.in_database else summarise(session.agent, session.origin)
