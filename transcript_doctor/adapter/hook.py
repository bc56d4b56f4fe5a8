"""How a client calls us when a session begins or ends, and how that is set up."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..values import Record

if TYPE_CHECKING:
    from ..storage.settings_text import SettingsText


class HookEvent(NamedTuple):
    is_start: bool  # the session has just been loaded; otherwise it is ending
    path: str
    release: str | None = None  # of the client that calls, where releases differ in what they load
    reload: str = ""  # what the user types in the client to load the session again; empty if the user must quit


class Hook(ABC):
    allows_comments = False  # whether the client accepts comments in its settings
    can_repair = False  # whether a session may be repaired while the client, which calls the hook, has it open
    after_install = ""  # a sentence on what the user must still do before the client runs the hook

    @abstractmethod
    def event(self, given: Record) -> HookEvent | None:
        """The event in what the client passed us; None if there is nothing to check."""

    def tell(self, message: str) -> Record:
        """The output that makes the client show the message to its user, and not to the model."""
        return {"systemMessage": message}

    @abstractmethod
    def settings_path(self) -> str: ...

    @abstractmethod
    def configure(self, settings: SettingsText, command: Sequence[str], at_end: bool) -> None:
        """Set up a hook that runs the words of `command`, or take ours out if `command` is empty.

        Everything else in the settings stays as it was.
        """
