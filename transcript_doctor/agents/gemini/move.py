"""Moving Gemini CLI's sessions.

The client finds a project's folder by its registry, `projects.json`, and by the path in the folder's `.project_root`.
So the folder is given to the new project where it lies, unless the new project has a folder to merge it into.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import partial

from ...adapter.home import Summary
from ...adapter.moving import Relocation, Task
from ...adapter.project_folders import FolderMover
from ...adapter.stores import Store
from ...storage import salvage, splice
from ...storage.moving import Rewrite, Update
from ...storage.side_files import names_in, side_document
from ...storage.source import Source, Splice
from ...system.paths import is_windows_path, parse
from ...values import dig, mapping, string
from .editor import hash_of
from .home import project_in
from .retention import session_limit, sessions_beside

_MARKER = ".project_root"


class GeminiMover(FolderMover):
    stays = (_MARKER,)

    def folders(self, store: Store) -> list[str]:
        return list(filter(os.path.isdir, (os.path.join(store.path, name) for name in names_in(store.path))))

    def folder_for(self, project: str, folder: str) -> str:
        """A folder without a marker is from an old release. It is named after a hash, and the client migrates it."""
        top = os.path.dirname(folder)
        return _known_folder(project, top) or (folder if project_in(folder) else os.path.join(top, hash_of(project)))

    def is_folder_of(self, project: str, folder: str) -> bool:
        marked = project_in(folder)
        return parse(marked) == parse(project) if marked else os.path.basename(folder) == hash_of(project)

    def projects_named(self, folder: str, relocation: Relocation) -> list[str]:
        return [marked] if (marked := project_in(folder)) else super().projects_named(folder, relocation)

    def plan_folder(self, folder: str, sessions: Sequence[Summary], relocation: Relocation) -> Iterator[Task]:
        if project := relocation.target(old := project_in(folder)):
            target, recorded = (
                self.folder_for(project, folder),
                project.lower() if is_windows_path(project) else project,
            )
            if target == folder:
                yield _handing_over(folder, old, recorded)
            else:
                marker = Update(os.path.join(target, _MARKER), lambda present: present or os.fsencode(recorded))
                yield Task([marker], notes=_eviction_notes(target, len(sessions)))
        yield from super().plan_folder(folder, sessions, relocation)


def _known_folder(project: str, top: str) -> str:
    """The folder that the client would use for the project now; empty if it would make a new one."""
    wanted, registry = parse(project), mapping(dig(side_document(_registry_beside(top)), "projects"))
    for name in (string(name) for key, name in registry.items() if parse(key) == wanted):
        folder = os.path.join(top, name)
        if name.replace("-", "").isalnum() and parse(project_in(folder) or project) == wanted:
            return folder
    folders = (os.path.join(top, name) for name in names_in(top))
    return next((folder for folder in folders if parse(project_in(folder)) == wanted), "")


def _registry_beside(top: str) -> str:
    return os.path.join(os.path.dirname(top), "projects.json")


def _handing_over(folder: str, old: str, new: str) -> Task:
    top, name = os.path.split(folder)
    checkpoints = os.path.join(os.path.dirname(top), "history", name)  # It must name the same project as `folder`.
    marker = partial(_marker_splices, old, new)
    return Task(
        [
            Rewrite(_registry_beside(top), partial(_registry_splices, old, new)),
            Rewrite(os.path.join(checkpoints, _MARKER), marker),
            Rewrite(os.path.join(folder, _MARKER), marker),
        ]
    )


def _marker_splices(old: str, new: str, source: Source) -> list[Splice]:
    content = source.read(0, source.size)
    start = content.find(old.encode())
    return [Splice(start, start + len(old.encode()), os.fsencode(new))] if content.strip() == old.encode() else []


def _registry_splices(old: str, new: str, source: Source) -> list[Splice]:
    """The client mends a registry that is corrupt or out of date from the markers, so such a one is left alone."""
    raw = source.read(0, source.size)
    projects = mapping(salvage.record_in(raw).get("projects"))
    if old not in projects or new in projects or not (entry := splice.locate(raw, ("projects", old))):
        return []
    return [Splice(entry.start, raw.rindex(b'"', entry.start, entry.value_start) + 1, splice.encode(new))]


def _eviction_notes(target: str, arriving: int) -> list[str]:
    newcomer = os.path.join(target, "chats", "session-")
    limit = session_limit(newcomer)
    if not limit or len(sessions_beside(newcomer)) + arriving <= limit:
        return []
    return [
        f"the project then has more than {limit} Gemini CLI sessions, so the client will delete the oldest at its "
        "next start; raise general.sessionRetention.maxCount first to keep them"
    ]


MOVER = GeminiMover()
