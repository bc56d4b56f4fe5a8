"""Moving the sessions of a client that keeps a folder for each project."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..storage.backups import transcript_of
from ..storage.listing import TEMPORARY_PREFIX
from ..storage.moving import Carry, Prune, Step
from ..storage.side_files import names_in
from ..system.paths import parts_below
from ..values import UUID_PATTERN
from .home import Summary
from .moving import Mover, Relocation, Task
from .stores import Store

_MEMORY = "memory"  # the subfolder in which clients keep what they have learnt about a project


class FolderMover(Mover):
    """Different projects can have the same folder name, so each session is judged by the project that it records."""

    stays: Sequence[str] = ()  # the names of files that describe the folder itself
    reads_top_folder = False  # whether the client also finds a session that lies directly in a store

    @abstractmethod
    def folder_for(self, project: str, folder: str) -> str:
        """The folder in which the client looks for `project`, in the store that holds `folder`."""

    def is_folder_of(self, project: str, folder: str) -> bool:
        return os.path.normcase(self.folder_for(project, folder)) == os.path.normcase(folder)

    def folders(self, store: Store) -> list[str]:
        paths = (os.path.join(top, name) for top in store.paths() for name in names_in(top))
        return list(filter(os.path.isdir, paths))

    def projects_named(self, folder: str, relocation: Relocation) -> list[str]:
        """The projects that the folder may stand for, judged without its sessions."""
        return [old for old in relocation.old_names if self.is_folder_of(old, folder)]

    def project_of(self, session: Summary, folder: str, relocation: Relocation) -> str:
        """The project that the session belongs to; empty if the session does not tell."""
        return session.project

    def steps_before(self, session: Summary, target: str, project: str) -> list[Step]:
        """What must be done before the session goes to the folder `target` of its new project."""
        return []

    def steps_after(self, session: Summary, path: str, relocation: Relocation) -> list[Step]:
        """What must be done once the session lies at `path`."""
        return []

    def plan(self, store: Store, sessions: Sequence[Summary], relocation: Relocation) -> Iterator[Task]:
        folders: dict[str, list[Summary]] = {folder: [] for folder in self.folders(store)}
        for session in sessions:
            folder = os.path.dirname(session.path)
            while folder not in folders and parts_below(folder, store.path):
                folder = os.path.dirname(folder)
            if folder in folders or self.reads_top_folder:
                folders.setdefault(folder, []).append(session)
        # Shorter names go first, so that a subfolder can take the place of its parent.
        for folder in sorted(folders, key=len):
            yield from self.plan_folder(folder, folders[folder], relocation)

    def plan_folder(self, folder: str, sessions: Sequence[Summary], relocation: Relocation) -> Iterator[Task]:
        recorded = [self.project_of(session, folder, relocation) for session in sessions]
        owners = [project for project in dict.fromkeys(recorded) if project and self.is_folder_of(project, folder)]
        owners = owners or self.projects_named(folder, relocation)
        new_owner = next(filter(None, map(relocation.target, owners)), "")
        is_shared = not all(map(relocation.target, owners))
        default = "" if is_shared else new_owner
        projects = [relocation.target(project) if project else default for project in recorded]
        if not (new_owner or any(projects)):
            return
        files = self._files_by_session(folder, sessions)
        if new_owner:
            # Another project that has the same folder name goes on using the memory, so it is copied.
            names = [name for name in files[""] if not is_shared or name.split(os.sep)[0] == _MEMORY]
            yield Task(_carried(names, folder, self.folder_for(new_owner, folder), keeps_source=is_shared))
        for session, project in zip(sessions, projects, strict=True):
            if project:
                target, name = self.folder_for(project, folder), os.path.relpath(session.path, folder)
                names = [*(each for each in files[session.path] if each != name), name]
                path = os.path.join(target, name)
                steps = [*self.steps_before(session, target, project), *_carried(names, folder, target)]
                yield Task([*steps, *self.steps_after(session, path, relocation)], session, path)
        if new_owner and not is_shared:
            yield Task([Prune(folder)])

    def _files_by_session(self, folder: str, sessions: Sequence[Summary]) -> dict[str, list[str]]:
        """The relative paths of the folder's files, by the path of their session. The project's own are under "".

        A file is a session's if it is named after the session's file, as backups are, or has its id in its path.
        """
        by_id = {session.id: session.path for session in sessions}
        by_name = {transcript_of(os.path.relpath(session.path, folder)): session.path for session in sessions}
        files: dict[str, list[str]] = defaultdict(list)
        for name in _files_below(folder):
            if name not in self.stays:
                named = (by_id[id] for found in UUID_PATTERN.finditer(name) if (id := found[0]) in by_id)
                files[by_name.get(transcript_of(name)) or next(named, "")].append(name)
        return files


def carried_whole(folder: str, target: str) -> Task:
    """The task that merges all files of a folder, if it exists, into another."""
    names = list(_files_below(folder)) if os.path.isdir(folder) else []
    return Task([*_carried(names, folder, target), Prune(folder)])


def _carried(names: Sequence[str], folder: str, target: str, keeps_source: bool = False) -> list[Step]:
    return [Carry(os.path.join(folder, name), os.path.join(target, name), keeps_source) for name in names]


def _files_below(folder: str) -> Iterator[str]:
    """The relative paths of all files. A symbolic link counts as a file, and an unreadable folder raises an error."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_dir(follow_symlinks=False):
            yield from (os.path.join(entry.name, name) for name in _files_below(entry.path))
        elif not entry.name.startswith(TEMPORARY_PREFIX):
            yield entry.name
