"""Describe the sessions in a file as `list` shows them, reading as little of the file as possible."""

from __future__ import annotations

from typing import Any

from ..adapter.agent import Agent
from ..adapter.home import Note, Summary
from ..conversation.summaries import summary_of, summary_of_sample
from ..core.session import Origin, Session
from .identify import sample_of

EXPORTED = "exported"  # the note on a session in a form that no client loads


def summarise(agent: Agent[Any], origin: Origin) -> Summary:
    if origin.in_database:
        return summary_of(agent.read(origin))
    summary = summary_of_sample(agent, sample_of(origin.path, origin.source))
    if not origin.export_form:
        return summary
    message = f"it is {origin.export_form}, which {agent.name} does not load; `rescue` makes a session of it"
    return summary._replace(notes=[Note(EXPORTED, message, ["rescue"])])


def summary_for(session: Session) -> Summary:
    """The summary that `list` would give, for a session that has been read already."""
    return summary_of(session) if session.origin.in_database else summarise(session.agent, session.origin)


def is_exported(summary: Summary) -> bool:
    return any(note.id == EXPORTED for note in summary.notes)
