"""Abilities of an `Agent` that keeps its sessions in an SQLite database."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Generic

from ..core.session import Origin
from .agent import A
from .home import Summary


class StoresInDatabase(ABC, Generic[A]):
    @abstractmethod
    def sessions_in_database(self, path: str) -> Iterator[Origin]:
        """Each session as lines that `read` takes; none if the SQLite file is another program's."""

    def database_of(self, session: A, lines: bytes) -> bytes | None:
        """For `redact`, a new database that holds these lines in place of the session's rows.

        None if the lines give the same findings in a file of their own.
        """
        return None


class IndexesSessions(StoresInDatabase[A]):
    """For a database that is too large to be read through when only a list, or one session, is wanted."""

    @abstractmethod
    def sessions_with_keys(self, path: str, keys: Iterable[str]) -> Iterator[Origin]:
        """As `sessions_in_database`, but only these sessions. A key that no session has is passed over."""

    @abstractmethod
    def summaries_in_database(self, path: str) -> Iterable[Summary]:
        """What `list` shows of each session that a user would resume. A size of 0 means that it is not known."""

    def subagent_keys(self, session: A) -> list[str]:
        """The keys of the sessions of the subagents that this session started."""
        return []
