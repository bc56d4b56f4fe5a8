"""Tell whether a session's project was renamed to the working folder. Only then is `move` given as the next step."""

from __future__ import annotations

import os

from .. import registry
from ..adapter.home import Note
from ..adapter.moving import LeavesToClient
from ..core.session import Session
from ..system.paths import parse, working_folder
from .find import Filter, find_sessions
from .lost_projects import PROJECT_MOVED
from .summarise import summary_for


def with_urgency(note: Note, session: Session) -> Note:
    """Make the command of `project-moved` the next step if there is evidence of where the project is now."""
    if note.id != PROJECT_MOVED:
        return note
    if note.command[0] != "move":  # The agent may know the folder, such as the checkout of a removed worktree.
        return note._replace(is_pressing=note.command[-1] != ".")
    if not _has_become_working_folder(note.command[1], summary_for(session).last_active):
        return note
    if isinstance(registry.movers().get(session.agent.format), LeavesToClient):  # `move` would leave the session.
        note = note._replace(command=["rescue", "--project", "."])
    return note._replace(is_pressing=True)


def _has_become_working_folder(project: str, last_active: float) -> bool:
    """A moved folder keeps its name, and a renamed one its parent. A folder with older sessions is another project."""
    if not (folder := working_folder()):
        return False
    old, new = parse(project), parse(folder)
    if os.path.normcase(old.name) != os.path.normcase(new.name) and old.parent != new.parent:
        return False
    found, _ = find_sessions((), Filter(project=folder))
    return all(other.last_active >= last_active for other in found)
