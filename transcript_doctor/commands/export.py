"""The whole text of a session, message by message."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from .. import registry
from ..adapter.databases import IndexesSessions
from ..adapter.home import Summary
from ..analysis.accounting import count_intended
from ..analysis.loss import Analysis
from ..checking.scanning import load_of
from ..conversation.excerpt import Excerpt
from ..conversation.model import STATUSES, Message, Place, Status, status_of
from ..conversation.order import places_of
from ..conversation.reading import message_from, readable_messages
from ..conversation.subagents import inline_subagents, subagent_files
from ..conversation.summaries import title_of
from ..core.blocks import Block
from ..core.entry import SENT
from ..core.session import Session
from ..errors import DoctorError
from ..planning.rescue import as_main
from ..sessions import deleted
from ..sessions.remnants import lost_and_found
from ..sessions.resolve import Target, open_session
from ..storage import backups
from ..values import moment
from ..words import count


class ExportOptions(NamedTuple):
    client: str | None = None  # the release that the statuses are for; by default the newest
    statuses: Collection[Status] = STATUSES
    with_subagents: bool = False
    text_only: bool = False
    fit: int | None = None  # a budget in tokens


class Subagent(NamedTuple):
    name: str
    messages: Iterable[Message]  # can be gone through once


class Export(NamedTuple):
    path: str
    title: str
    project: str
    agent: str
    on_resume: str  # what a resume makes of the session, in words
    statuses: Collection[Status]
    began: float | None = None
    ended: float | None = None
    conversation: Iterable[Message] = ()  # can be gone through once
    found: Collection[Message] = ()  # in torn lines and other files
    subagents: Collection[Subagent] = ()
    subagents_left_out: int = 0


@contextmanager
def export(target: Target, options: ExportOptions) -> Iterator[Export]:
    """The messages are read while they are gone through, so that must happen inside the `with` block."""
    if target.deleted and not os.path.exists(target.path):
        yield _of_deleted(target.deleted, options)
        return
    with open_session(target) as session:
        analysis = _analysed(session, options)
        today, intended = load_of(analysis, analysis.newest), count_intended(analysis)
        orphans = deleted.subagents_of(target.deleted) if target.deleted else []
        subagents = _subagents(analysis, orphans, options) if analysis.session is session else []
        excerpt, places = Excerpt(options.text_only, options.fit), _places(analysis, options)
        conversation = excerpt.conversation(analysis.session, places, lambda: _messages(analysis.session, places))
        found = list(map(message_from, lost_and_found(session))) if "lost" in options.statuses else []
        found = _as_appendix(found, excerpt) if conversation else excerpt.loose(found)
        asked_for = ((name, excerpt.appendix(messages)) for name, messages in subagents if options.with_subagents)
        given = [Subagent(name, messages) for name, messages in asked_for if messages is not None]
        yield Export(
            path=session.path,
            title=title_of(session),
            project=session.project,
            agent=session.agent.name,
            on_resume=f"{today.clients} loads {today.resumed:,} of {count(intended, 'current message')}",
            statuses=options.statuses,
            began=next(filter(None, (moment(row.time) for row in session.entries if row.kind in SENT)), None),
            ended=session.last_active(),
            conversation=conversation,
            found=found,
            subagents=given,
            subagents_left_out=len(subagents) - len(given),
        )


def _of_deleted(gone: Summary, options: ExportOptions) -> Export:
    """Subagents are given unasked, since they may be all that is left. Everything counts as lost with the session."""
    excerpt, is_wanted = Excerpt(options.text_only, options.fit), "lost" in options.statuses
    remnants = [*deleted.texts_in_logs(gone), *deleted.texts_in_side_files(gone)] if is_wanted else []
    found = excerpt.loose(list(map(message_from, remnants)))
    subagents = _in_files(deleted.subagents_of(gone) if is_wanted else [], options._replace(statuses=STATUSES))
    kept = ((name, excerpt.appendix(map(_as_lost, messages))) for name, messages in subagents)
    given = [Subagent(name, messages) for name, messages in kept if messages is not None]
    return Export(
        path=gone.path,
        title=gone.title,
        project=gone.project,
        agent=registry.agent_for(gone.format).name,
        on_resume="its file is gone",
        statuses=options.statuses,
        ended=gone.last_active or None,
        found=found,
        subagents=given,
        subagents_left_out=len(subagents) - len(given),
    )


def _as_lost(message: Message) -> Message:
    return message._replace(fate="lost", source="subagent transcript")


def _analysed(session: Session, options: ExportOptions) -> Analysis:
    """A subagent's own file counts as a conversation, although no client would resume it."""
    return Analysis(as_main(session) if session.is_of_subagent else session, options.client)


def _places(analysis: Analysis, options: ExportOptions) -> list[Place]:
    """A budget is not spent on abandoned branches, unless the user asked for discarded messages."""
    places = places_of(analysis, options.statuses)
    if options.fit and set(options.statuses) == set(STATUSES):
        return [place for place in places if place.fate != "abandoned"]
    return places


def _messages(session: Session, places: list[Place]) -> Iterator[Message]:
    messages = readable_messages(session, places)
    return (message._replace(source="backup") for message in messages) if backups.is_ours(session.path) else messages


def _as_appendix(found: list[Message], excerpt: Excerpt) -> list[Message]:
    if (kept := excerpt.appendix(found)) is not None:
        return list(kept)
    mark = Block("text", "system", f"[Left out to save space: {count(len(found), 'text')}.]", ())
    return [Message("unknown", "lost", [mark], source=found[0].source)]


def _subagents(analysis: Analysis, more_files: list[str], options: ExportOptions) -> list[Subagent]:
    """No subagent's file is opened until its messages are asked for."""
    session, subagents = analysis.session, []
    for name, places in inline_subagents(analysis).items():
        wanted = [place for place in places if status_of(place.fate) in options.statuses]
        subagents.append(Subagent(name, readable_messages(session, wanted)))
    if session.origin.in_database and isinstance(session.agent, IndexesSessions):
        keys = session.agent.subagent_keys(session)
        subagents += [Subagent(key, _in_file(Target(session.path, key), options)) for key in keys]
    return [*subagents, *_in_files(sorted({*subagent_files(session), *more_files}), options)]


def _in_files(paths: list[str], options: ExportOptions) -> list[Subagent]:
    return [Subagent(os.path.basename(path).partition(".")[0], _in_file(Target(path), options)) for path in paths]


def _in_file(target: Target, options: ExportOptions) -> Iterator[Message]:
    """A file that cannot be read costs only its own text, and the reason stands in its place."""
    try:
        with open_session(target) as session:
            analysis = _analysed(session, options)
            yield from _messages(analysis.session, _places(analysis, options))
            if "lost" in options.statuses:
                yield from map(message_from, lost_and_found(session))
    except DoctorError as error:
        yield Message("unknown", "lost", [Block("text", "system", str(error), ())], source="an unreadable file")
