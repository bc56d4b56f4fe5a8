"""`rescue`: write a new, healthy session beside an old one, which is only read."""

from __future__ import annotations

import os
from contextlib import ExitStack
from io import BytesIO
from tempfile import TemporaryFile
from typing import Any, NamedTuple
from uuid import uuid4

from ..adapter.abilities import WritesNewSessions
from ..adapter.agent import Agent
from ..adapter.rescue import Draft, NewSession
from ..adapter.versions import version_notes
from ..collector import collector_paused
from ..core.entry import MESSAGES
from ..core.session import Origin, Session
from ..errors import DoctorError, reason
from ..planning.rescue import Fingerprints, fingerprints, require_proof, select
from ..sessions.find import summary_for
from ..sessions.resolve import Target, open_session
from ..storage import store
from ..storage.source import FileSource, Source
from ..system.paths import is_windows_path, windows_path
from ..words import shortened
from .repair import resolve_tip

_TITLE_LENGTH = 60


class RescueOptions(NamedTuple):
    tip: str | None = None
    before: int | None = None
    project: str | None = None
    unsafe: bool = False
    dry_run: bool = False


class Rescued(NamedTuple):
    path: str
    id: str
    title: str
    project: str
    messages: int
    size: int
    resume: list[str]
    notes: list[str]
    written: bool


def rescue(target: Target, client: str | None, options: RescueOptions) -> Rescued:
    if options.project and not os.path.isdir(options.project):
        raise DoctorError(f"--project {options.project}: no such folder")
    with collector_paused(), ExitStack() as spools:
        agent, new, source, wanted, rescued = _prepare(target, client, options, spools)
        require_proof(wanted, agent.read(Origin(new.path, source)), client, new.preface)
        if not options.dry_run:
            _write(new, source)
    return rescued


def _write(new: NewSession, content: Source) -> None:
    side_files = [(path, FileSource(BytesIO(data))) for path, data in new.side_files]
    try:
        store.create_all([*side_files, (new.path, content)], new.index_update)
    except (OSError, DoctorError) as error:
        raise DoctorError(f"no session was written in {os.path.dirname(new.path) or '.'}: {reason(error)}") from error


def _prepare(
    target: Target, client: str | None, options: RescueOptions, spools: ExitStack
) -> tuple[Agent[Any], NewSession, Source, Fingerprints, Rescued]:
    """Write the new session to a temporary file, so that the old session can be freed before the new one is read."""
    with open_session(target) as session:
        agent, summary = session.agent, summary_for(session)
        if not isinstance(agent, WritesNewSessions):
            raise DoctorError(f"no new session can be written for {agent.name}; `export` gives the text")
        draft, notes = _draft(agent.detached(session), summary.title, client, options)
        new = agent.rescue(draft)
        folder = os.path.dirname(os.path.abspath(new.path))
        spool_folder = folder if os.path.isdir(folder) and not options.dry_run else None
        spool = spools.enter_context(TemporaryFile(dir=spool_folder))  # noqa: SIM115
        spool.writelines(new.lines)
        source, wanted = FileSource(spool), fingerprints(draft.session, draft.rows)
    rescued = Rescued(
        path=new.path,
        id=new.id,
        title=draft.title,
        project=(draft.project or summary.project) if agent.home.lists_by_project else "",
        messages=sum(row.kind in MESSAGES for row in draft.rows),
        size=source.size,
        resume=new.resume,
        notes=[*version_notes(session), *notes, *new.notes],
        written=not options.dry_run,
    )
    return agent, new._replace(lines=()), source, wanted, rescued


def _as_the_client_names_it(project: str, session: Session) -> str:
    """The project's absolute path. Seen from WSL, a session on a Windows drive may belong to a client on Windows."""
    real = os.path.realpath(project)
    is_for_windows = is_windows_path(session.project) and windows_path(os.path.realpath(session.path))
    return (is_for_windows and windows_path(real)) or real


def _draft(session: Session, name: str, client: str | None, options: RescueOptions) -> tuple[Draft[Any], list[str]]:
    tip = None if options.tip is None else resolve_tip(session, options.tip)
    chosen = select(session, client, tip, options.before, options.unsafe)
    title = f"{shortened(name.removesuffix(' (rescued)'), _TITLE_LENGTH)} (rescued)".lstrip()
    project = _as_the_client_names_it(options.project, session) if options.project else ""
    return Draft(chosen.session, chosen.chain, chosen.rows, str(uuid4()), title, project, options.unsafe), chosen.notes
