"""Copilot CLI's `sessionStart` hook. The client reads every file in its `hooks` folder, so ours has its own."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...adapter.hook import Hook, HookEvent
from ...adapter.hook_groups import TIMEOUT, required_line
from ...storage.lines import records_of_type
from ...storage.source import open_source
from ...values import UUID_PATTERN, Record, dig, string
from .detect import EVENTS
from .home import HOME, sessions_folder

if TYPE_CHECKING:
    from ...storage.settings_text import SettingsText

_START = ("hooks", "sessionStart")


class CopilotHook(Hook):
    after_install = "Copilot CLI runs the hook when you send the first prompt after a resume."

    def event(self, given: Record) -> HookEvent | None:
        id = string(given.get("sessionId"))
        path = os.path.join(sessions_folder(), id, EVENTS)
        is_resumed = given.get("source") == "resume" and UUID_PATTERN.fullmatch(id) and os.path.isfile(path)
        return HookEvent(True, _as_loaded(path)) if is_resumed else None

    def tell(self, message: str) -> Record:
        """The client does not show a `systemMessage`, but it puts a line of progress into its timeline."""
        return {"type": "progress", "message": message}

    def settings_path(self) -> str:
        return os.path.join(os.path.dirname(sessions_folder()), "hooks", "transcript-doctor.json")

    def configure(self, settings: SettingsText, command: Sequence[str], at_end: bool) -> None:
        present = dig(settings.values(), *_START)
        if not command:
            if present:
                settings.remove(_START)
            return
        line = required_line(command)
        wanted = [{"type": "command", "bash": line, "powershell": line, "timeoutSec": TIMEOUT}]
        if present != wanted:
            settings.set(("version",), 1)
            settings.set(_START, wanted)


def _as_loaded(path: str) -> str:
    """The file as this resume found it.

    The hook runs only at the first prompt. By then the client has dropped every line that it could not read, and
    only the copy that it saved beforehand shows the loss. A copy from this resume lacks just this resume's event.
    """
    copy = max(HOME.copies(path), key=os.path.getmtime, default="")
    return copy if copy and _resumes_in(path) == _resumes_in(copy) + 1 else path


def _resumes_in(path: str) -> int:
    with open_source(path) as source:
        return sum(1 for _ in records_of_type(source, "session.resume"))


HOOK = CopilotHook()
