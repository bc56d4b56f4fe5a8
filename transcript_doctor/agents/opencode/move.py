"""OpenCode's sessions cannot be moved from outside. An import puts a session in the folder in which it is run."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from ...adapter.home import Summary
from ...adapter.moving import Export, Left, Mover, Relocation
from ...adapter.stores import Store
from .catalogue import ids_in
from .home import HOME
from .places import is_plain_id

_BY_IMPORT = "OpenCode keeps its folder in a database, which only OpenCode may write; an export and an import move it"
_BY_RESCUE = "OpenCode has no command that moves this session; `rescue` writes a copy to import in the new folder"


class OpenCodeMover(Mover):
    def plan(self, store: Store, sessions: Sequence[Summary], relocation: Relocation) -> Iterator[Left]:
        for session in sessions:
            if (project := relocation.target(session.project)) and not HOME.is_archive(session.path):
                yield _left(session, project)


def _left(session: Summary, project: str) -> Left:
    """Version 1 moves a session that it is given again. Version 2 refuses it, and neither reads the old tree."""
    if session.key and ids_in(session.path).get(session.id) == 1 and is_plain_id(session.id):
        file = os.path.join(os.path.dirname(os.path.abspath(session.path)), f"moved-{session.id}.json")
        export = Export(["opencode", "export", session.id], file)
        return Left(session, _BY_IMPORT, ["opencode", "import", file], project, export)
    name = [session.path, "--session", session.key] if session.key else [session.path]
    return Left(session, _BY_RESCUE, ["transcript-doctor", "rescue", *name, "--project", project])


MOVER = OpenCodeMover()
