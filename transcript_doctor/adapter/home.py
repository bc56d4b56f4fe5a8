"""What lies around an agent's sessions: its folders, its processes and its other files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from ..core.blocks import Role
from ..system.paths import working_folder
from .stores import Store

DELETED = "deleted"  # the id of the note on a session whose file is gone
# The id of every note. `list --note` takes these.
NOTE_IDS = (
    "archived",
    "compacted",
    DELETED,
    "expires-soon",
    "exported",
    "hidden-from-picker",
    "not-in-sidebar",
    "open-in-client",
    "other-branch",
    "other-copy",
    "other-folder",
    "project-moved",
    "request-failed",
    "superseded",
)


class Note(NamedTuple):
    """An explanation of a symptom that is not damage. A note is no finding, and changes no exit code."""

    id: str
    message: str  # must quote no conversation
    command: Sequence[str] = ()  # the verb of ours that helps, with its flags, if there is one
    is_pressing: bool = False  # Whether `command` is the session's next step, although such a note is usually an offer.


class Trace(NamedTuple):
    """One thing that a deleted session has left behind. All but the first two fields are empty where unknown."""

    id: str
    path: str  # where the session's file was, as far as the trace tells
    project: str = ""
    time: float = 0
    title: str = ""
    prompt: str = ""
    subagent: str = ""  # the path of a subagent's transcript
    side_file: str = ""  # the path of another file with text, such as a tool's long output


class Summary(NamedTuple):
    """What `list` shows of a session. It is read from the first and last records of the file."""

    id: str
    path: str
    format: str
    title: str = ""  # the first prompt, if the session has no title
    project: str = ""
    last_active: float = 0
    size: int = 0
    notes: Sequence[Note] = ()
    key: str | None = None  # tells the session from the others in the same database
    typed: Sequence[str] = ()  # for a deleted session, the prompts that survive, so that a search finds them
    aliases: Sequence[str] = ()  # other names by which the user may ask for the session
    traces: Sequence[Trace] = ()  # for a deleted session, what it has left behind
    is_outranked: bool = False  # whether another file has the same id, and is the one that the id opens
    match: str | None = None  # after a search, the text around the words

    @property
    def is_deleted(self) -> bool:
        """If so, `path` is a backup of ours or does not exist."""
        return any(note.id == DELETED for note in self.notes)


class Rank(IntEnum):
    """How a client treats a file when it is asked to resume the file's id. The highest rank wins."""

    NOT_FOUND = 0
    FOUND = 1
    FOUND_FIRST = 2  # for example because the file belongs to the working folder


class Holder(NamedTuple):
    """A running process that has a session loaded."""

    who: str  # such as "Claude Code (process 12)"
    advice: str  # what to do first if the process blocks a repair; otherwise how to make it load the repaired session
    blocks: bool = True


class Remnant(NamedTuple):
    """Text that may survive only outside the session's rows."""

    role: Role | None  # None if nothing tells who wrote the text
    text: str
    source: str  # where the text was found, in a word or two
    line: int | None = None  # set if the text was found in the session's own file


class Home:
    """The defaults describe an agent that keeps nothing but its sessions.

    No method may raise an error because a side file is missing or corrupt.
    """

    # Whether the client offers a session only in its project's folder. If not, a session resumes from any folder.
    lists_by_project = True

    def stores(self) -> list[Store]:
        """Every place that may hold the agent's sessions. The first is where the client writes new ones."""
        return []

    def settings_files(self) -> list[str]:
        """The settings files on which stores or notes depend, so that the user is told if one cannot be read."""
        return []

    def is_side_file(self, path: str) -> bool:
        """Whether a file that has the agent's format is a log or a working copy, and not a session."""
        return False

    def is_archive(self, path: str) -> bool:
        """Whether the client has set this session's file aside for good. Such a file is read, but never edited."""
        return False

    def is_listed(self, path: str) -> bool:
        """Whether a user can resume this session. A subagent's transcript or a superseded file cannot be resumed."""
        return True

    def rank_among_copies(self, summary: Summary) -> Rank:
        """For a file in a store where the client looks. By default the client goes by the id in the file's name."""
        if not (summary.key or os.path.splitext(summary.path)[0].endswith(summary.id)):
            return Rank.NOT_FOUND
        return self.rank_by_project(summary)

    def rank_by_project(self, summary: Summary) -> Rank:
        return Rank.FOUND_FIRST if self.lists_by_project and summary.project == working_folder() else Rank.FOUND

    def current_session(self) -> str:
        """The id of the session that started this process; empty if none did."""
        return ""

    def resume_command(self, path: str, id: str) -> list[str]:
        """The command that resumes the session from its project's folder; empty if there is none."""
        return []

    def copy_writes_to_original(self) -> bool:
        """Whether the client, when it resumes a plain copy of a session, appends the new turns to the original."""
        return False

    def holder(self, path: str, id: str) -> Holder | None:
        """The running client that has the session loaded, if there is one."""
        return None

    def notes(self, summary: Summary) -> list[Note]:
        """What the agent's settings and other files say of the session. `list` calls this for every session."""
        return []
