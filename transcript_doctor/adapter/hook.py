"""How a client calls us when a session begins or ends, and how that is set up."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from ..values import Record


class HookEvent(NamedTuple):
    is_start: bool  # the session has just been loaded; otherwise it is ending
    path: str
    client: str  # the release that calls, or else the newest
    reload: str  # what the user types there to load the session again


class Hook(ABC):
    @abstractmethod
    def event(self, given: Record) -> HookEvent | None:
        """The event in what the client passed us; None if there is nothing to check."""

    @abstractmethod
    def tell(self, message: str) -> Record:
        """The output that makes the client show the message to its user, and not to the model."""

    @abstractmethod
    def settings_path(self) -> str: ...

    @abstractmethod
    def configured(self, settings: bytes, command: Sequence[str], at_end: bool) -> bytes:
        """The settings with a hook that runs the words of `command`, or with no hook of ours if `command` is empty.

        Everything else in the settings stays as it was.
        """
