"""A client's own cleanup: which sessions it is about to delete, and which settings stop it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..values import Record
from .home import Note, Summary

DAY = 86_400  # seconds
WARNING_DAYS = 7  # A session "expires soon" if it has fewer days left than this.
TEN_YEARS = 3650  # days
EXPIRES_SOON = "expires-soon"  # the id of the note

Setting = tuple[str, ...]  # the keys that lead to a value in a settings file


class Renewal(NamedTuple):
    mtime: float
    note: str  # tells the user how long the file now stays, and how to keep it longer


class Override(NamedTuple):
    """A setting outside the user's own settings file that makes the client delete sessions sooner."""

    path: str
    setting: Setting
    value: object
    is_managed: bool  # If not, the file is a project's.
    effect: str  # a clause, such as "it deletes that project's sessions"


class Cleanup(ABC):
    """Only `longer_retention` may raise an error because a settings file is missing or corrupt."""

    allows_comments = False  # whether the client accepts comments in its settings

    @abstractmethod
    def note(self, summary: Summary) -> Note | None:
        """The warning for a session that the cleanup will delete within `WARNING_DAYS`."""

    @abstractmethod
    def count_expiring(self, paths: Iterable[str]) -> int:
        """How many of these sessions would get that warning. A scan asks this, so it must cost little for each file."""

    def mtime_if_expiring(self, path: str) -> Renewal | None:
        """A later mtime for a repaired file that the client would soon delete for its mtime; otherwise None."""
        return None

    @abstractmethod
    def user_settings(self) -> list[str]:
        """The user's settings file in each of the client's folders that exists. The file itself may be missing."""

    @abstractmethod
    def longer_retention(self, values: Record, days: int) -> dict[Setting, object]:
        """What to change in the user's settings, which hold `values`, so that sessions stay for at least so many days.

        No change may make the client delete a session that it keeps now.
        """

    @abstractmethod
    def overrides(self, user_settings: str, projects: Sequence[str], days: int) -> list[Override]:
        """The managed settings, and those of these projects, that would still delete a session sooner."""
