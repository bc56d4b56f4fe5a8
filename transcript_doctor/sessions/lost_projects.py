"""Sessions whose project's folder is gone, and the `move` that would bring them to the working folder."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable

from ..adapter.home import Note, Summary
from ..system.paths import is_foreign, local_path, parse
from ..words import count
from .whereabouts import Whereabouts

PROJECT_MOVED = "project-moved"
_MAX_LISTED = 5


def note_on_project(summary: Summary, whereabouts: Whereabouts) -> Note | None:
    """`move` works in the clients' stores only, so a file that lies elsewhere needs `rescue`."""
    local = local_path(summary.project)
    if os.path.isdir(local) or any(note.id == PROJECT_MOVED for note in summary.notes):
        return None
    is_in_store = any(not store.is_archive for store in whereabouts.stores_holding(summary))
    # Another system's folder counts as gone only once the session has been copied to a client on this system.
    if not (local or (is_in_store and is_foreign(summary.project))):
        return None
    message = "its project's folder is not on this machine, and the client lists sessions by their folder"
    if not is_in_store:
        return Note(PROJECT_MOVED, message, ["rescue", "--project", "."])
    advice = "if the project was moved or renamed, run `move` in its new folder"
    return Note(PROJECT_MOVED, f"{message}; {advice}", ["move", _old_path(summary.project), "."])


def warning_on_project(summary: Summary, whereabouts: Whereabouts) -> str:
    """What to say of a repaired or rescued session whose project's folder is gone; empty if the folder is there."""
    if is_foreign(summary.project):  # The client may run on that other system, where the folder exists.
        return ""
    if not (note := note_on_project(summary, whereabouts)) or note.command[0] != "move":
        return ""
    return (
        "its project's folder is gone, so the client does not list it yet; before you resume it, run `show` in the new "
        "folder, which gives the `move`"
    )


def lost_projects(sessions: Iterable[Summary]) -> list[str]:
    """A line for each of the first few folders that have sessions and are gone."""
    notes = (note for session in sessions for note in session.notes if note.id == PROJECT_MOVED)
    folders = Counter(note.command[1] for note in notes if note.command[0] == "move")
    return [f"{folder}  ({count(number, 'session')})" for folder, number in folders.items()][:_MAX_LISTED]


def _old_path(project: str) -> str:
    """The old path of the working folder. If that has a subfolder `web`, a session of `store/web` gives `store`."""
    path = parse(project)
    for old in reversed(path.parents[:-1]):
        if os.path.isdir(os.path.join(*path.relative_to(old).parts)) and not os.path.isdir(local_path(str(old))):
            return str(old)
    return project
