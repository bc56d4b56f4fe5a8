"""The whole text of a session, message by message."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from .. import registry
from ..analysis.loss import Analysis
from ..checking.scanning import load_of
from ..conversation.model import STATUSES, Message, Status
from ..conversation.order import places_of
from ..conversation.reading import message_from, readable_messages
from ..planning.rescue import as_main
from ..sessions.find import DELETED
from ..sessions.remnants import lost_and_found
from ..sessions.resolve import Target, open_session
from ..storage import backups
from ..words import count


class Export(NamedTuple):
    path: str
    title: str
    project: str
    agent: str
    tally: str  # what resume makes of it, in words
    parts: Iterable[Message]  # gone through once
    found: list[Message]  # in torn lines and other files

    def messages(self) -> Iterator[Message]:
        yield from self.parts
        yield from self.found


@contextmanager
def export(target: Target, client: str | None, statuses: Collection[Status] = STATUSES) -> Iterator[Export]:
    if (gone := target.deleted) and not os.path.exists(target.path):
        agent = registry.agent_for(gone.format)
        remnants = agent.home.remnants(gone.path, gone.id) if "lost" in statuses else []
        found = list(map(message_from, remnants))
        yield Export(gone.path, gone.title, gone.project, agent.name, DELETED.message, (), found)
        return
    with open_session(target) as session:
        analysis = Analysis(session, client)
        if not analysis.graph.main:
            analysis = Analysis(as_main(session), client)
        found = list(map(message_from, lost_and_found(session))) if "lost" in statuses else []
        parts = readable_messages(analysis.session, places_of(analysis, statuses))
        if backups.is_ours(session.path):
            parts = (message._replace(source="backup") for message in parts)
        today = load_of(analysis, analysis.newest)
        tally = f"{today.clients} resumes {today.resumed:,} of its {count(len(analysis.messages), 'message')}"
        yield Export(session.path, session.name(), session.project, session.agent.name, tally, parts, found)
