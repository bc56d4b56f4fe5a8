"""The desktop app's index of its sidebar. It is known only from users' reports, and we never write it."""

from __future__ import annotations

import os
from typing import NamedTuple

from ...adapter.home import Note
from ...adapter.stores import paths_matching
from ...storage.remembering import while_unchanged
from ...storage.side_files import side_document
from ...system.folders import app_data_folders
from ...values import string
from ...words import id_for_command
from .home import name_of, place_of

DESKTOP = "claude-desktop"  # the `entrypoint` of a session of the app's Code tab
RESCUE_NOTE = (
    "the desktop app's sidebar will not show it by itself; users report that `claude --desktop --resume` with its id "
    "adds it"
)


class _Entries(NamedTuple):
    has_transcript: dict[str, bool]  # by session id
    unreadable: list[str]


def sidebar_notes(path: str) -> list[Note]:
    """A note for a desktop session, if the index exists and has no working entry for the session."""
    if not place_of(path) or "local-agent-mode-sessions" in path:  # Cowork lists its sessions elsewhere.
        return []
    id = name_of(path)
    indexes = [os.path.join(app, "claude-code-sessions") for app in app_data_folders("Claude")]
    if not (indexes := [index for index in indexes if os.path.isdir(index)]):
        return []
    # There is a folder for each account and organisation.
    folders = [folder for index in indexes for folder in paths_matching(index, "*/*")]
    entries = [_entries_in(folder) for folder in folders]
    states = [each.has_transcript[id] for each in entries if id in each.has_transcript]
    if any(states):
        return []
    if states:
        problem = "the desktop app's index marks its transcript as unavailable"
    elif unreadable := [path for each in entries for path in each.unreadable]:
        problem = f"no readable entry of the desktop app's index names it ({unreadable[0]} cannot be read)"
    else:
        problem = "the desktop app's index has no entry for it"
    message = (
        f"{problem}, so the sidebar probably lacks it. Users report that "
        f"`claude --desktop --resume {id_for_command(id)}` brings it back, which we could not test. "
        "In a terminal it resumes as usual"
    )
    return [Note("not-in-sidebar", message)]


@while_unchanged
def _entries_in(folder: str) -> _Entries:
    entries = _Entries({}, [])
    for path in paths_matching(folder, "local_*.json"):
        if not isinstance(entry := side_document(path), dict):
            entries.unreadable.append(path)
        elif (id := string(entry.get("cliSessionId"))) and not entries.has_transcript.get(id):
            entries.has_transcript[id] = entry.get("transcriptUnavailable") is not True
    return entries
