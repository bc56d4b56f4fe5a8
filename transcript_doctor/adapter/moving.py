"""The ability to move a project's sessions. An agent that has it keeps a `MOVER` in its module `move`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..storage import splice
from ..storage.moving import Step
from ..storage.source import Splice
from ..system.paths import parse, parts_below
from .home import Summary
from .stores import Store


class Relocation(NamedTuple):
    """A project's old path and its new one. Either may be a path of another system."""

    old_names: Sequence[str]  # each spelling of the old path that a client may have recorded
    new: str

    def target(self, project: str) -> str:
        """The new path of the project or of one of its subfolders; empty for any other project."""
        for old in self.old_names:
            if (parts := parts_below(project, old)) is not None:
                # If the new path lies inside the old one, what is there already stays.
                has_arrived = parts_below(self.new, old) is not None and parts_below(project, self.new) is not None
                return "" if has_arrived else str(parse(self.new).joinpath(*parts))
        return ""


class Task(NamedTuple):
    """The steps that move one session or, without a session, files that a project's sessions share.

    A second run must find every task that a kill left unfinished. So the step that stops a session from counting as
    the old project's comes last, and shared files go before the sessions by which they are found.
    """

    steps: Sequence[Step]
    session: Summary | None = None
    path: str = ""  # where the session lies afterwards
    notes: Sequence[str] = ()


class Export(NamedTuple):
    """A command of the client that prints a session, and the file in which its output is to be saved."""

    command: Sequence[str]
    file: str


class Left(NamedTuple):
    """A session of the project that is not moved."""

    session: Summary
    reason: str
    command: Sequence[str] = ()  # the client's own command that moves the session, if it has one
    folder: str = ""  # where that command must be run, if that matters
    export: Export | None = None  # what must be done before that command


class Mover(ABC):
    @abstractmethod
    def plan(self, store: Store, sessions: Sequence[Summary], relocation: Relocation) -> Iterable[Task | Left]:
        """What to do in one store, in order. `sessions` are those of all projects there. This must write nothing."""


class LeavesToClient(Mover):
    """For a client that looks up a session's project in a database, which only the client may write."""

    reason: str

    @abstractmethod
    def command(self, session: Summary, project: str) -> list[str]:
        """The client's own command that makes the session one of `project`."""

    def plan(self, store: Store, sessions: Sequence[Summary], relocation: Relocation) -> Iterable[Left]:
        for session in sessions:
            if project := relocation.target(session.project):
                yield Left(session, self.reason, self.command(session, project))


def new_value(raw: bytes, key: str, value: str, offset: int = 0) -> list[Splice]:
    """The splice that gives a key of a JSON record this value; none if the value is empty or the key is absent.

    `offset` is where the record begins in its file.
    """
    found = splice.locate(raw, (key,)) if value else None
    return [Splice(offset + found.value_start, offset + found.end, splice.encode(value))] if found else []
