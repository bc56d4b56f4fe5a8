"""What lies around an agent's sessions: its folders, its processes and its other files."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..core.blocks import Role


class Note(NamedTuple):
    """It explains a symptom that is not damage, so it is no finding and changes no exit code."""

    id: str
    message: str  # quotes no conversation
    command: Sequence[str] = ()  # our verb and its flags, if one is the way out


class Summary(NamedTuple):
    """A session as the two ends of its file show it."""

    id: str
    path: str
    format: str
    title: str = ""  # or else the first prompt
    project: str = ""
    last_active: float = 0
    size: int = 0
    notes: Sequence[Note] = ()
    key: str | None = None  # as in `Origin`
    typed: Sequence[str] = ()  # its prompts, where the file is gone
    aliases: Sequence[str] = ()  # other names that the user may give it by


class Holder(NamedTuple):
    """A live process that has a session loaded."""

    who: str  # such as "Claude Code (process 12)"
    advice: str  # if it blocks a repair, what to do first; otherwise how to load the repaired session there
    blocks: bool = True


class Remnant(NamedTuple):
    """Text that may survive only outside the session's rows."""

    role: Role | None  # None if nothing tells who wrote it
    text: str
    source: str  # where it was found, in a word or two
    line: int | None = None  # in the session's own file


class Home:
    """The defaults describe an agent that keeps nothing but its sessions. No method may raise over a side file."""

    # If not, a session's project is only where it last worked, and it resumes from any folder.
    lists_by_project = True

    def folders(self) -> list[str]:
        """The folders and files in which its sessions may lie, whether or not they exist."""
        return []

    def is_side_file(self, path: str) -> bool:
        """Whether a file in its format is an archive or a copy, and no live session."""
        return False

    def is_listed(self, path: str) -> bool:
        """Whether a session is one that a user starts and resumes, unlike a subagent's or a superseded one."""
        return True

    def current_session(self) -> str:
        """The id of the session from inside which we were started, if any."""
        return ""

    def resume_command(self, path: str, id: str) -> list[str]:
        """The command that resumes the session from its project's folder; empty if there is none."""
        return []

    def copy_writes_to_original(self) -> bool:
        """Whether a plain copy of a session, once resumed, appends its new turns to the original."""
        return False

    def holder(self, path: str, id: str) -> Holder | None:
        return None

    def notes(self, summary: Summary) -> list[Note]:
        """What its settings and other files say of the session. Cheap, since `list` asks for every session."""
        return []

    def remnants(self, path: str, id: str) -> list[Remnant]:
        """Text of the session in its other files. The session's own file may be gone."""
        return []
