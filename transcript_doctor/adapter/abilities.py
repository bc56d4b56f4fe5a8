"""Optional abilities. A class gains one by inheriting from it, and generic code asks with `isinstance`."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, ClassVar, Generic

from ..core.entry import Entry
from ..core.fix import Edit
from ..core.session import Session
from ..values import Record
from .agent import A
from .home import Remnant
from .loader import Client, Resumed

if TYPE_CHECKING:
    from .rescue import Draft, NewSession

# Abilities of an `Agent`


class NamesSessionInRows(ABC):
    @abstractmethod
    def session_id(self, record: Record) -> str:
        """The id of the session that the record belongs to; empty if the record does not say."""


class NamesSessionInHeaders(ABC, Generic[A]):
    """For a format whose rows name no session, so that only a second header shows where another session begins."""

    opening_mark: ClassVar[re.Pattern[bytes] | None] = None  # matches a header or a row that follows one, even if torn

    @abstractmethod
    def owner(self, session: A, row: Entry) -> str:
        """The id of the session whose header the row stands under; empty if the file does not tell."""


class CountsTokens(ABC, Generic[A]):
    @abstractmethod
    def input_tokens(self, session: A, row: Entry) -> float:
        """The size of the request that this reply answered; 0 if unknown."""

    @abstractmethod
    def output_tokens(self, session: A, row: Entry) -> float:
        """The size of this reply; 0 if unknown."""


class CountsMessages(ABC):
    @abstractmethod
    def messages_held(self, record: Record) -> float:
        """How many messages the client had in memory when it wrote this system row; 0 if unknown."""


class MarksBranches:
    branch_mark: ClassVar[re.Pattern[bytes]]  # matches a row that starts another branch, even a torn one


class RecordsSpending(ABC, Generic[A]):
    @abstractmethod
    def spent(self, session: A) -> str:
        """The tokens and the cost that the session records, in words; empty if it records none."""


class RepeatsMessages(ABC, Generic[A]):
    @abstractmethod
    def remnants(self, session: A) -> list[Remnant]:
        """Copies of messages that lie in records which are no part of the conversation."""


class WritesNewSessions(ABC, Generic[A]):
    @abstractmethod
    def rescue(self, draft: Draft[A]) -> NewSession:
        """A session beside the old one that sends exactly `draft.rows`. Raises `DoctorError` if there can be none."""

    def detached(self, session: A) -> A:
        """The session in one source that depends on no other file, with the same ids and line numbers."""
        return session


# Abilities of a `Home`


class TakesLock(ABC):
    @abstractmethod
    def lock(self, path: str, id: str) -> AbstractContextManager[object]:
        """Keep the client out while the file is replaced. Raises `DoctorError` if the client holds the lock."""


class KeepsOwnBackups(ABC):
    @abstractmethod
    def copies(self, path: str) -> list[str]:
        """Backups of the session that the client made. `export` looks for text in them as it does in ours."""


class KeepsEvidence(ABC):
    @abstractmethod
    def evidence(self, path: str) -> list[str]:
        """The JSON files around the session on which its findings may rest, for `redact` to take along."""


# Abilities of a `Loader`


class RelinksKeptRows(ABC):
    @abstractmethod
    def kept_links(self, by_id: Mapping[str, Entry]) -> dict[str, str]:
        """Parents that the last compaction overrides, to bring the rows that it keeps back into the chain."""


class SendsLoneSurrogates(ABC):
    @abstractmethod
    def sends_lone_surrogate(self, client: Client, row: Entry) -> bool:
        """Whether the half character on this row's line reaches an API that refuses it."""


class RecognisesTornMessages:
    """For a client that skips bad lines, where a torn line is an error only if it costs a message."""

    message_mark: ClassVar[re.Pattern[bytes]]  # matches a fragment of a message's record, and of no other record


class DestroysSessions(ABC):
    @abstractmethod
    def danger(self, resumed: Resumed) -> str:
        """What the user must not do, if the client would destroy a session that loads like this; otherwise empty."""


# Abilities of an `Editor`


class RedirectsReferences(ABC):
    @abstractmethod
    def redirect(self, removed: Mapping[str, Entry]) -> list[Edit]:
        """Edits for references, other than parents, to rows that are being removed."""


class RecordsLastUse(ABC):
    @abstractmethod
    def renew_if_expiring(self) -> list[Edit]:
        """Edits that mark the session as used today, if the client would soon delete it for the date in it."""


def owner_of(session: Session, row: Entry) -> str:
    """The id of the session that the row was written for; empty if the file does not tell."""
    agent = session.agent
    if isinstance(agent, NamesSessionInHeaders):
        return agent.owner(session, row)
    return agent.session_id(session.record(row)) if isinstance(agent, NamesSessionInRows) else ""


def input_tokens_of(session: Session, row: Entry) -> float:
    """The size of the request that the row answered; 0 if the file does not tell."""
    agent = session.agent
    return agent.input_tokens(session, row) if isinstance(agent, CountsTokens) else 0


def output_tokens_of(session: Session, row: Entry) -> float:
    """The size of the reply; 0 if the file does not tell."""
    agent = session.agent
    return agent.output_tokens(session, row) if isinstance(agent, CountsTokens) else 0


def spending_of(session: Session) -> str:
    return session.agent.spent(session) if isinstance(session.agent, RecordsSpending) else ""


def client_locked_out(session: Session, path: str) -> AbstractContextManager[object]:
    """Hold the client's own lock on the session, if the client has one."""
    home = session.agent.home
    return home.lock(path, session.id) if isinstance(home, TakesLock) else nullcontext()
