"""Claude Code deletes each session whose file has not changed for `cleanupPeriodDays`."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Iterable, Sequence

from ...adapter.cleanup import (
    DAY,
    EXPIRES_SOON,
    TEN_YEARS,
    WARNING_DAYS,
    Cleanup,
    Override,
    Renewal,
    Setting,
)
from ...adapter.home import Note, Summary
from ...values import Record
from ...words import count
from .home import HOME
from .retention import (
    DEFAULT_DAYS,
    DESKTOP_PERIOD,
    PERIOD,
    Expiry,
    Retention,
    days_in,
    expiry_within,
    managed_period,
    project_period,
    retention_for,
)


class ClaudeCleanup(Cleanup):
    def note(self, summary: Summary) -> Note | None:
        if not (expiry := expiry_within(WARNING_DAYS, summary.path, retention_for(summary.path, summary.project))):
            return None
        left = expiry.days_left
        when = f"in {count(math.ceil(left), 'day')}" if left > 0 else "as soon as seconds after its next start"
        rule = f"it keeps a session for {count(int(expiry.period), 'day')} after the last change"
        message = f"Claude Code will delete this file {when}, because {rule}; {_advice(expiry)}"
        return Note(EXPIRES_SOON, message, [] if expiry.set_by else ["keep"])

    def count_expiring(self, paths: Iterable[str]) -> int:
        by_folder: dict[str, Retention | None] = {}
        expiring = 0
        for path in paths:
            if (folder := os.path.dirname(path)) not in by_folder:
                by_folder[folder] = retention_for(path)
            expiring += expiry_within(WARNING_DAYS, path, by_folder[folder]) is not None
        return expiring

    def mtime_if_expiring(self, path: str) -> Renewal | None:
        """Half of the period is left afterwards. With the present time, `claude --continue` would pick this session."""
        expiry = expiry_within(WARNING_DAYS, path, retention_for(path))
        if not expiry or expiry.days_left >= (days := expiry.period / 2):
            return None
        note = (
            "Claude Code was about to delete this file for its age, so its modification time was moved forward. "
            f"It will be deleted in {days:g} days; {_advice(expiry)}"
        )
        return Renewal(time.time() - days * DAY, note)

    def user_settings(self) -> list[str]:
        """The desktop app's folders, which have `parts`, hold only sessions that the cleanup spares."""
        folders = (os.path.dirname(store.path) for store in HOME.stores() if not store.parts)
        return [os.path.join(folder, "settings.json") for folder in folders if os.path.isdir(folder)]

    def longer_retention(self, values: Record, days: int) -> dict[Setting, object]:
        changes: dict[Setting, object] = {}
        if not (period := days_in(values.get(PERIOD, DEFAULT_DAYS))):
            # An invalid period stops the cleanup of today's releases, so a valid one must be long enough to do so too.
            changes[(PERIOD,)] = max(days, TEN_YEARS)
        elif period < days:
            changes[(PERIOD,)] = days
        if (days_in(values.get(DESKTOP_PERIOD)) or math.inf) < days:
            changes[(DESKTOP_PERIOD,)] = days
        return changes

    def overrides(self, user_settings: str, projects: Sequence[str], days: int) -> list[Override]:
        if managed := managed_period():
            found, effect = [managed], "Claude Code goes by that value alone"
        else:
            found = list(filter(None, (project_period(each, os.path.dirname(user_settings)) for each in projects)))
            effect = "started in that project, Claude Code deletes the older sessions of every project"
        return [
            Override(file, (PERIOD,), int(period), bool(managed), effect) for file, period in found if period < days
        ]


def _advice(expiry: Expiry) -> str:
    if expiry.set_by:
        return f"{expiry.set_by} sets `{PERIOD}`, and a new prompt starts that period again"
    return f"`keep` raises `{PERIOD}` to stop that"


CLEANUP = ClaudeCleanup()
