"""`hook`: check a session when its client loads it, and mend it when the client is done."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import NamedTuple

from .. import registry
from ..adapter.hook import Hook, HookEvent
from ..checking.config import Settings
from ..checking.results import FileReport
from ..checking.scanning import scan_file
from ..errors import DoctorError, reason
from ..system.shell import installed_script


class Verdict(NamedTuple):
    """What the hook tells the user about a session that has just been loaded with errors."""

    file: FileReport
    event: HookEvent
    is_repaired: bool


def client_hook() -> Hook:
    return next(iter(registry.hooks().values()))


def guard(event: HookEvent, repairs: bool) -> Verdict | None:
    """Check, and perhaps repair, the event's session. Return None if there is nothing to tell the user.

    No configuration is read, so that a project's settings can neither silence the hook nor break it.
    """
    if not event.is_start:
        if repairs:
            _repair(event)
        return None
    # Only the running release is judged, so that the hook never warns of what only older releases lose.
    files = scan_file(Settings(client=event.client), event.path).files
    file = next((file for file in files if any(finding.severity == "error" for finding in file.findings)), None)
    return Verdict(file, event, repairs and _repair(event)) if file else None


def _repair(event: HookEvent) -> bool:
    """Apply the safe fixes. Return whether a repair was written after which every message resumes."""
    from .repair import Options, repair_file

    files = repair_file(Settings(), Options(is_ending=not event.is_start), event.path).files
    return any(
        file.repair and file.repair.written and file.repair.resumed_today == file.repair.intended for file in files
    )


def configure(hook: Hook, install: bool, repairs: bool) -> bool:
    """Install or remove the hook, and return whether the settings changed."""
    from ..storage import store

    path = hook.settings_path()
    try:
        old = Path(path).read_bytes() if os.path.isfile(path) else b""
        command = [*_program(), "hook", *(["--repair"] if repairs else [])] if install else []
        if (new := hook.configured(old, command, at_end=repairs)) == old or not (old or install):
            return False
        os.makedirs(os.path.dirname(path), exist_ok=True)
        store.put(path, new, keep_backup=False)
    except (OSError, DoctorError) as error:
        raise DoctorError(f"{path} was not changed: {reason(error)}") from error
    return True


def _program() -> list[str]:
    """The words that start this program. They give its full path, since the client's PATH may lack it."""
    script = installed_script("transcript-doctor")
    return [script] if script else [sys.executable, "-P", "-m", "transcript_doctor"]
