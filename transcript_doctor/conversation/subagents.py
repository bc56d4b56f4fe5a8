"""The subagents of a session: those whose rows lie in its own file, and those that have files of their own."""

from __future__ import annotations

from ..adapter.authorship import InlinesSubagents, KeepsSubagentFiles
from ..analysis.loss import Analysis
from ..core.entry import ASIDE, SENT
from ..core.session import Session
from .model import Place


def inline_subagents(analysis: Analysis) -> dict[str, list[Place]]:
    """The rows of each subagent, by its id. One that has no id is known by the id of its first row."""
    session, agent = analysis.session, analysis.session.agent
    if not isinstance(agent, InlinesSubagents):
        return {}
    owners: dict[str | None, str] = {}
    subagents: dict[str, list[Place]] = {}
    for row in analysis.graph.rows:
        if row.flags & ASIDE:
            owners[row.id] = owner = agent.subagent_of(session.record(row)) or owners.get(row.parent, row.id)
            if row.kind in SENT:
                subagents.setdefault(owner, []).append(Place(row, "unsent"))
    return subagents


def subagent_files(session: Session) -> list[str]:
    return sorted(session.agent.subagent_files(session)) if isinstance(session.agent, KeepsSubagentFiles) else []
