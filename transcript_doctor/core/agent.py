"""What an agent's folder must tell the rest of the program. Only the abstract methods have to be written."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from enum import IntEnum
from typing import ClassVar, Generic, TypeVar

from ..errors import DoctorError
from ..storage.sample import Sample
from ..values import Record
from .blocks import Block
from .editor import Editor
from .home import Home, Remnant, Summary
from .hook import Hook
from .loader import Loader
from .rescue import Draft, NewSession
from .session import Origin, Session

A = TypeVar("A", bound=Session)


class Match(IntEnum):
    NONE = 0
    WEAK = 1  # it could be this agent's; such a file is checked but never edited
    SURE = 2  # it has something that only this agent writes


class Agent(ABC, Generic[A]):
    format: ClassVar[str]  # as in reports and on the rules' pages
    name: ClassVar[str]  # as its users call it
    id_key: ClassVar[str] = ""
    parent_key: ClassVar[str] = ""  # empty if its rows have no links, and history is their order
    fork_of: ClassVar[str] = ""  # a format that its files also match, and over which it wins
    opening: ClassVar[re.Pattern[bytes] | None] = None  # how a file begins, for one in which no record is whole
    branch_mark: ClassVar[re.Pattern[bytes] | None] = None  # in a row, even a torn one, that starts another branch
    database_name: ClassVar[str] = ""
    home: ClassVar[Home] = Home()
    hook: ClassVar[Hook | None] = None

    # Which files are its own

    @abstractmethod
    def match(self, record: Record) -> Match:
        """How sure it is that this one record is its own. Any field may have any type."""

    def is_row(self, record: Record) -> bool:
        """Whether an object among fragments is a record in its own right, and not a part of a torn one."""
        return self.match(record) != Match.NONE

    def recognise(self, sample: Sample, records: list[Record]) -> Match:
        """How sure it is that the file is its own, given a few records from its ends. They may be none."""
        if records:
            return Match.SURE if Match.SURE in map(self.match, records) else min(map(self.match, records))
        beginnings = (sample.source.read(bad.start, bad.start + 200) for bad in sample.bad_lines[:1])
        return Match.WEAK if self.opening and any(map(self.opening.match, beginnings)) else Match.NONE

    def sessions_in_database(self, path: str) -> Iterator[Origin]:
        """Each session as lines that `read` takes; none if the SQLite file is another program's."""
        return iter(())

    def database_of(self, session: A, lines: bytes) -> bytes:
        """A new database with these lines in the place of the session's rows, for `redact`."""
        return lines

    # Reading

    @abstractmethod
    def read(self, origin: Origin) -> A:
        """The whole session, whatever its bytes are. A repair reads its result in this way too."""

    @abstractmethod
    def blocks(self, record: Record) -> list[Block]:
        """All the content in an entry's record, in order. Each block's path leads to something in the record."""

    def session_id(self, record: Record) -> str:
        """The session that the record says it belongs to; empty if it does not."""
        return ""

    def input_tokens(self, record: Record) -> float:
        """The size of the request that this reply answered; 0 if unknown."""
        return 0

    def messages_held(self, record: Record) -> float:
        """How many messages the client had in memory when it wrote this system row; 0 if unknown."""
        return 0

    def spent(self, session: A) -> str:
        """The tokens and cost on record, in words; empty if none."""
        return ""

    def remnants(self, session: A) -> list[Remnant]:
        """Copies of messages in records that are no part of the conversation."""
        return []

    def summarise(self, sample: Sample) -> Summary:
        """The session as the ends of its file show it, with the notes that they reveal."""
        return self.summary_of(self.read(Origin(sample.path, sample.ends())))._replace(size=sample.source.size)

    def summary_of(self, session: A) -> Summary:
        id = session.id or os.path.splitext(os.path.basename(session.path))[0]
        facts = session.name(), session.project, session.last_active() or 0, session.source.size
        return Summary(id, session.path, self.format, *facts, key=session.origin.key)

    # Resuming and mending

    def loader(self, session: A) -> Loader[A]:
        return Loader(session)

    def editor(self, session: A) -> Editor[A]:
        return Editor(session)

    def detached(self, session: A) -> A:
        """The session as `rescue` repairs it: in one source, with the same ids and lines, and tied to no other file."""
        return session

    def rescue(self, draft: Draft[A]) -> NewSession:
        """A session beside the old one that sends exactly `draft.rows`. Raises `DoctorError` if there can be none."""
        raise DoctorError(f"no new session can be written for {self.name}; `export` gives the text")
