"""Plan a rescue and prove it, with no session written. `rescue` then writes the result, and advice only looks at it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from tempfile import TemporaryFile
from typing import Any, NamedTuple
from uuid import uuid4

from ..adapter.abilities import WritesNewSessions
from ..adapter.agent import Agent
from ..adapter.rescue import Draft, NewSession
from ..adapter.versions import version_notes
from ..adapter.writer import WritesPlainText
from ..analysis.loss import Analysis
from ..conversation.reading import message_from
from ..core.session import Origin, Session
from ..core.tally import LeftOut
from ..errors import DoctorError
from ..planning.left_out import notes_on
from ..planning.rescue import NoChoice, Selection, require_mended, select, whatever_is_left
from ..planning.rescue_proof import Wanted, require_proof
from ..planning.shrink import sent_places, shrunk
from ..planning.side_files import SideFiles
from ..planning.text_only import has_text, plain_messages
from ..sessions.lost_projects import warning_on_project
from ..sessions.open import read_as_utf8
from ..sessions.remnants import lost_and_found
from ..sessions.stores import all_stores
from ..sessions.summarise import summary_for
from ..sessions.whereabouts import Whereabouts, is_of_windows_client
from ..storage.source import FileSource, Source, SplicedSource
from ..system.paths import windows_path
from ..words import shortened

RESCUED = "(rescued)"  # ends the title of a session that a rescue wrote
_TITLE_LENGTH = 60
_SPOOL_BUFFER = 1 << 16


class RescueOptions(NamedTuple):
    tip: str | None = None  # the whole id of a row
    before: int | None = None
    project: str | None = None
    unsafe: bool = False
    text_only: bool = False
    fit: int | None = None  # a budget in tokens
    dry_run: bool = False


class PlannedRescue(NamedTuple):
    """A new session in a temporary file. It holds nothing of the old session, which can be freed before the proof."""

    agent: Agent[Any]
    new: NewSession  # without its lines
    as_chosen: Source  # the bytes that the proof reads
    content: Source  # the bytes that are written, in which the paths of side files lead to the new session's copies
    wanted: Wanted
    title: str
    project: str
    notes: list[str]
    left_out: list[LeftOut]

    def proved(self, client: str | None) -> Analysis:
        """Read the new session back. Raises `DoctorError` unless it is healthy and sends just what was chosen."""
        analysis = Analysis(self.agent.read(Origin(self.new.path, self.as_chosen)), client)
        require_proof(self.wanted, analysis, self.new.preface)
        return analysis


@contextmanager
def trial_rescue(session: Session, client: str | None, options: RescueOptions) -> Iterator[Analysis]:
    """The proved session that `rescue` would write with these options. Raises `DoctorError` if it would write none."""
    with ExitStack() as spools:
        yield plan_rescue(session, client, options._replace(dry_run=True), spools).proved(client)


def plan_rescue(session: Session, client: str | None, options: RescueOptions, spools: ExitStack) -> PlannedRescue:
    """The temporary file lasts as long as `spools`."""
    session = read_as_utf8(session)
    agent, summary = session.agent, summary_for(session)
    if not isinstance(agent, WritesNewSessions):
        raise DoctorError(f"no new session can be written for {agent.name}; `export` gives the text")
    title = f"{shortened(summary.title.removesuffix(RESCUED), _TITLE_LENGTH)} {RESCUED}".lstrip()
    project = _as_the_client_names_it(options.project, session) if options.project else ""
    chosen = _choose(session, agent.detached(session), client, options)
    whereabouts = Whereabouts(all_stores())
    placement = whereabouts.place_for_copy(summary)
    placed = _as_if_at(placement.path, chosen.session)
    draft = Draft(placed, chosen.chain, chosen.rows, str(uuid4()), title, project, options.unsafe, chosen.tally)
    wanted = Wanted(draft.id, options.text_only)
    if options.text_only:
        new = _as_plain_text(draft, chosen, options.fit, wanted)
    else:
        draft = shrunk(draft, options.fit) if options.fit else draft
        require_mended(chosen, draft)
        new = agent.rescue(draft)
    new = new._replace(resume=[*placement.prefix, *new.resume], notes=[*new.notes, *placement.notes])

    project = (project or summary.project) if agent.home.lists_by_project else ""
    if project and not options.project and (warning := warning_on_project(summary, whereabouts)):
        new, project = new._replace(notes=[*new.notes, warning]), ""  # No `cd` to that folder can work.

    folder = os.path.dirname(os.path.abspath(new.path))
    spool_folder = folder if os.path.isdir(folder) and not options.dry_run else None
    spool = spools.enter_context(TemporaryFile(buffering=_SPOOL_BUFFER, dir=spool_folder))  # noqa: SIM115
    side_files = SideFiles(session.id, session.path, new.path)
    lines = side_files.watching(new.lines)
    spool.writelines(lines if options.text_only else wanted.noting(lines))
    if not options.text_only:
        wanted.add_rows(draft.session, draft.rows)
    left_out, as_chosen = draft.tally.totals(), FileSource(spool)
    return PlannedRescue(
        agent=agent,
        new=new._replace(lines=(), side_files=[*new.side_files, *side_files.copies.items()]),
        as_chosen=as_chosen,
        content=SplicedSource(as_chosen, side_files.splices) if side_files.splices else as_chosen,
        wanted=wanted,
        title=title,
        project=project,
        notes=[*version_notes(session), *chosen.notes, *notes_on(left_out), *side_files.notes(), *new.notes],
        left_out=left_out,
    )


def _as_if_at(path: str, session: Session) -> Session:
    """Each agent places a new session by the path of the old one."""
    return session if path == session.path else replace(session, origin=replace(session.origin, path=path))


def _choose(session: Session, detached: Session, client: str | None, options: RescueOptions) -> Selection:
    """Plain text is the last resort, so it falls back on any text that is left, unless the user named the rows."""
    has_fallback = options.text_only and options.tip is None and options.before is None
    try:
        chosen = select(detached, client, options.tip, options.before, options.unsafe)
        if not has_fallback or has_text(chosen.session, chosen.rows):
            return chosen
    except NoChoice:
        if not has_fallback:
            raise
    chosen = whatever_is_left(detached, client)
    if has_text(chosen.session, chosen.rows):
        return chosen
    note = "no whole row holds any text, so this is what survives in damaged lines and in other files"
    return chosen._replace(found=list(map(message_from, lost_and_found(session))), notes=[note])


def _as_plain_text(draft: Draft[Any], chosen: Selection, fit: int | None, wanted: Wanted) -> NewSession:
    agent = draft.session.agent
    if not isinstance(agent, WritesPlainText):
        raise DoctorError(f"no plain session can be written for {agent.name}; `export --text-only` gives the text")
    places = sent_places(draft.chain, [row for row in draft.rows if row not in chosen.unsent])
    messages = plain_messages(agent, draft, places, chosen.found, fit)
    return agent.plain_session(replace(draft, chain=[], rows=[]), wanted.adding(messages))


def _as_the_client_names_it(project: str, session: Session) -> str:
    """The project's absolute path. Seen from WSL, a session on a Windows drive may belong to a client on Windows."""
    real = os.path.realpath(project)
    return (windows_path(real) or real) if is_of_windows_client(session.project, session.path) else real
