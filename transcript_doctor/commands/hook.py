"""`hook`: check a session when its client loads it, and mend it when the client is done."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from .. import registry
from ..adapter.hook import Hook, HookEvent
from ..checking.config import Settings
from ..checking.results import FileReport
from ..checking.scanning import scan_file
from ..errors import DoctorError
from ..system.shell import installed_script

if TYPE_CHECKING:
    from ..storage.store import Written


class Verdict(NamedTuple):
    """What the hook tells the user about a session that has just been loaded with errors."""

    file: FileReport
    event: HookEvent
    is_repaired: bool
    short_id: str  # empty if only the path finds this session again


def client_hook(format: str | None) -> Hook:
    """The hook of this agent, or else of the first agent."""
    format = next(iter(registry.PACKAGES)) if format is None else format
    if format in registry.PACKAGES and (hook := registry.hook_for(format)):
        return hook
    name, others = registry.agent_for(format).name, ", ".join(registry.hooks())
    raise DoctorError(f"{name} does not show its user what a hook says at a start; there are hooks for {others}")


def guard(event: HookEvent, repairs: bool) -> Verdict | None:
    """Check, and perhaps repair, the event's session. Return None if there is nothing to tell the user.

    No configuration is read, so that a project's settings can neither silence the hook nor break it.
    """
    if not event.is_start:
        if repairs:
            _repair(event)
        return None
    # Only the running release is judged, so that the hook never warns of what only older releases lose.
    files = scan_file(Settings(client=event.release), event.path).files
    file = next((file for file in files if any(finding.severity == "error" for finding in file.findings)), None)
    return Verdict(file, event, repairs and _repair(event), _short_id(file)) if file else None


def _short_id(file: FileReport) -> str:
    from ..sessions.resolve import Resolver  # A healthy session's start is spared this import.

    with suppress(OSError, DoctorError):
        if (target := Resolver().by_id(file.id)) and os.path.samefile(target.path, file.path):
            return target.id
    return ""


def _repair(event: HookEvent) -> bool:
    """Apply the safe fixes. Return whether a repair was written after which every message resumes."""
    from .repair import Options, repair_file

    files = repair_file(Settings(), Options(is_ending=not event.is_start), event.path).files
    return any(
        file.repair and file.repair.written and file.repair.resumed_today == file.repair.intended for file in files
    )


def configure(format: str | None, install: bool, repairs: bool) -> Written | None:
    """Install or remove the hook. Returns None if the settings needed no change."""
    from ..storage.settings_text import edit_settings  # The hook itself is spared the code that writes.

    hook = client_hook(format)
    if install and repairs and not hook.can_repair:
        raise DoctorError("this client's hook can only warn, because the session is open whenever the hook runs")
    flags = [*(["--agent", format] if format and hook is not client_hook(None) else []), *["--repair"] * repairs]
    command = [*_program(), "hook", *flags] if install else []
    edit = partial(hook.configure, command=command, at_end=repairs)
    return edit_settings(hook.settings_path(), edit, hook.allows_comments)


def _program() -> list[str]:
    """The words that start this program. They give its full path, since the client's PATH may lack it."""
    script = installed_script("transcript-doctor")
    return [script] if script else [sys.executable, "-P", "-m", "transcript_doctor"]
