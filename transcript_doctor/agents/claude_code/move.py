"""Moving Claude Code's sessions. The client goes by the folder alone, so no byte of a session changes."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from ...adapter.folder_names import dashed, folders_dashed_as, subfolders_dashed_as
from ...adapter.home import Summary
from ...adapter.moving import Relocation, Task, new_value
from ...adapter.project_folders import FolderMover
from ...adapter.stores import Store
from ...errors import DoctorError
from ...storage.lines import read_rows
from ...storage.moving import Prune, Rewrite, Step, Update
from ...storage.sample import Sample
from ...storage.source import Source, Splice, open_source
from ...values import string
from .detect import DETECTOR
from .projects import folder_name, is_folder_name, is_named_for, project_folder
from .whereabouts import MOVES, moves_in, project_by_record, recorded_in, with_move, without_moves_to


class ClaudeMover(FolderMover):
    stays = (MOVES,)

    def folder_for(self, project: str, folder: str) -> str:
        """A folder that `CLAUDE_CODE_PROJECT_DIR_NAME` named serves whichever project is started with that name."""
        projects, name = os.path.split(folder)
        return project_folder(os.path.dirname(projects), project) if is_folder_name(name) else folder

    def is_folder_of(self, project: str, folder: str) -> bool:
        return is_named_for(project, folder)

    def projects_named(self, folder: str, relocation: Relocation) -> list[str]:
        name = os.path.basename(folder)
        # Long paths differ only in the hash, so without a record the whole name must agree.
        exact = [old for old in relocation.old_names if os.path.normcase(folder_name(old)) == os.path.normcase(name)]
        moving = exact or subfolders_dashed_as(name, relocation.old_names, relocation.new)
        return [*moving, *folders_dashed_as(name)]

    def project_of(self, session: Summary, folder: str, relocation: Relocation) -> str:
        if not (relocation.target(session.project) or _may_lie_below(folder, relocation)):
            return session.project
        recorded = _recorded(session)
        # The folder's name speaks for a session that somebody has moved there by hand.
        named = self.projects_named(folder, relocation) if recorded else []
        staying = [project for project in named if not relocation.target(project)]
        return project_by_record(folder, recorded) or next(iter(staying or named), session.project if recorded else "")

    def steps_before(self, session: Summary, target: str, project: str) -> list[Step]:
        recorded = _recorded(session)
        if not recorded or next((each for each in recorded if is_named_for(each, target)), "") == project:
            return []
        return [Update(os.path.join(target, MOVES), partial(with_move, recorded[0], project))]

    def plan_folder(self, folder: str, sessions: Sequence[Summary], relocation: Relocation) -> Iterator[Task]:
        yield from super().plan_folder(folder, sessions, relocation)
        if any(map(relocation.target, moves_in(folder).values())):
            forget = Update(os.path.join(folder, MOVES), partial(without_moves_to, relocation.target))
            yield Task([forget, Prune(folder)])

    def plan(self, store: Store, sessions: Sequence[Summary], relocation: Relocation) -> Iterator[Task]:
        yield from super().plan(store, sessions, relocation)
        for projects in store.paths():
            history = os.path.join(os.path.dirname(projects), "history.jsonl")
            yield Task([Rewrite(history, partial(_history_splices, relocation), is_shared_log=True)])


def _may_lie_below(folder: str, relocation: Relocation) -> bool:
    """A test by names alone, which spares reading the sessions of unrelated projects again."""
    name = os.path.basename(folder).lower()
    return any(name.startswith(dashed(old).lower()) or is_named_for(old, folder) for old in relocation.old_names)


def _recorded(session: Summary) -> list[str]:
    with suppress(OSError, DoctorError), open_source(session.path) as source:
        return recorded_in(Sample(session.path, source, DETECTOR.is_row))
    return []


def _history_splices(relocation: Relocation, source: Source) -> list[Splice]:
    """The client offers a project's earlier prompts by the `project` of each entry in the history."""
    return [
        splice
        for _, start, raw, entry, _ in read_rows(source, [], lambda record: "display" in record)
        for splice in new_value(raw, "project", relocation.target(string(entry.get("project"))), start)
    ]


MOVER = ClaudeMover()
