"""Write a new, healthy session beside an old one, which is only read."""

from __future__ import annotations

import os
from contextlib import ExitStack
from typing import Any, NamedTuple
from uuid import uuid4

from ..core.entry import MESSAGES
from ..core.rescue import Draft
from ..core.session import Origin, Session
from ..errors import DoctorError
from ..planning.rescue import fingerprints, require_proof, select
from ..storage import store
from ..storage.source import FileSource
from ..words import shortened
from .finding import Target, open_session, summary_for
from .repairing import resolve_tip

_TITLE_LENGTH = 60


class Wish(NamedTuple):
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


def rescue(target: Target, client: str | None, wish: Wish) -> Rescued:
    from tempfile import TemporaryFile

    if wish.project and not os.path.isdir(wish.project):
        raise DoctorError(f"--project {wish.project}: no such folder")
    with ExitStack() as stack:
        session = stack.enter_context(open_session(target))
        summary = summary_for(session)
        draft, notes = _draft(session, summary.title, client, wish)
        agent, project = session.agent, draft.project or summary.project
        new = agent.rescue(draft)
        folder = os.path.dirname(os.path.abspath(new.path))
        spool = stack.enter_context(TemporaryFile(dir=folder if os.path.isdir(folder) and not wish.dry_run else None))
        spool.writelines(new.lines)
        wanted, messages = fingerprints(draft.session, draft.rows), sum(row.kind in MESSAGES for row in draft.rows)
        title, new, source = draft.title, new._replace(lines=()), FileSource(spool)
        del draft  # a whole reading of the file, which the next need not lie beside
        require_proof(wanted, agent.read(Origin(new.path, source)), client, new.preface)
        if not wish.dry_run:
            os.makedirs(folder, mode=0o700, exist_ok=True)
            store.create(new.path, source)
            for path, content in new.side_files:
                store.put(path, content, keep_backup=True)
    facts = title, project if agent.home.lists_by_project else "", messages, source.size
    return Rescued(new.path, new.id, *facts, new.resume, [*notes, *new.notes], not wish.dry_run)


def _draft(session: Session, name: str, client: str | None, wish: Wish) -> tuple[Draft[Any], list[str]]:
    tip = None if wish.tip is None else resolve_tip(session, wish.tip)
    chosen = select(session.agent.detached(session), client, tip, wish.before, wish.unsafe)
    title = f"{shortened(name.removesuffix(' (rescued)'), _TITLE_LENGTH)} (rescued)".lstrip()
    project = os.path.realpath(wish.project) if wish.project else ""
    return Draft(chosen.session, chosen.chain, chosen.rows, str(uuid4()), title, project, wish.unsafe), chosen.notes
