"""What `keep` says, and the warning that leads to it."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from ..words import count
from .escape import path_text, plain
from .terminal import Terminal

if TYPE_CHECKING:
    from ..adapter.cleanup import Setting
    from ..commands.keep import Kept


def warn_of_cleanup(expiring: int) -> None:
    if expiring:
        goal = f"{count(expiring, 'session')} will be deleted within a week by the client. To stop that"
        Terminal().suggest(goal, ["keep"])


def print_kept(kept: Kept, days: int, dry_run: bool) -> None:
    out, path, period = Terminal(), path_text(kept.path), count(days, "day")
    if kept.changes:
        out.line((kept.client, "bold"), f": {'would change' if dry_run else 'changed'} {path}")
    elif not kept.failure:
        out.line((kept.client, "bold"), f": {path} needs no change to keep sessions for {period} or more")
    for setting, old, new in kept.changes:
        out.line(f"  {_name(setting)}: {'not set' if old is None else _value(old)} -> {_value(new)}")
    if kept.backup:
        out.line(f"  The old file is {path_text(kept.backup)}")
    for note in kept.notes:
        out.line(f"  Note: {plain(note)}")
    for override in kept.overrides:
        kind = "A managed setting" if override.is_managed else "A project's setting"
        remedy = "Only an administrator can raise it." if override.is_managed else "Raise or remove it there."
        fact = f"{_name(override.setting)} is {_value(override.value)} in {path_text(override.path)}"
        out.paragraph(["  ", (f"{kind} overrides yours: ", "yellow")], f"{fact}; {override.effect}. {remedy}", 4)


def _name(setting: Setting) -> str:
    return ".".join(setting)


def _value(value: object) -> str:
    return plain(json.dumps(value)[:80])
