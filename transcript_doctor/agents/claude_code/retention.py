"""How long Claude Code keeps a session, according to its settings."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from ...adapter.cleanup import DAY
from ...errors import DoctorError
from ...storage.remembering import while_unchanged
from ...storage.sample import Sample
from ...storage.side_files import names_in, side_document
from ...storage.source import open_source
from ...system.paths import local_path
from ...values import Record, dig, mapping, string
from .home import managed_folder, place_of

PERIOD, DESKTOP_PERIOD = "cleanupPeriodDays", "desktopSessionCleanupPeriodDays"
DEFAULT_DAYS = 30

_DESKTOP = ("claude-desktop", "claude-desktop-3p", "local-agent")
_OPENING_ROWS = 50
_LONGEST = 10**9  # days; a larger number might not fit a float
_document = while_unchanged(side_document)


class Retention(NamedTuple):
    """The days for which the client keeps a file after its last change. Infinity means that it deletes nothing."""

    days: float
    desktop_days: float  # for the sessions of the desktop app and Cowork
    set_by: str = ""  # the managed or project's settings file that sets `days`, which `keep` does not edit


class Expiry(NamedTuple):
    period: float
    days_left: float
    set_by: str


def days_in(value: object) -> float | None:
    """The value as a period; None unless it is a whole number of at least 1, which is all that the client accepts."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(min(value, _LONGEST)) if value >= 1 and value % 1 == 0 else None


def managed_period() -> tuple[str, float] | None:
    """The file and the period of an administrator. The drop-in files override the main one, in the order of names."""
    if not os.path.isdir(top := managed_folder()):
        return None
    drop_ins = os.path.join(top, "managed-settings.d")
    names = (name for name in names_in(drop_ins) if name.endswith(".json") and not name.startswith("."))
    files = [os.path.join(top, "managed-settings.json"), *(os.path.join(drop_ins, name) for name in names)]
    return next(_periods_in(files[::-1]), None)


def project_period(project: str, config: str) -> tuple[str, float] | None:
    """The file and the period that hold while the client runs in this project, if the project sets one."""
    if not (local := local_path(project)) or not os.path.isdir(folder := os.path.join(local, ".claude")):
        return None
    found = _periods_in([os.path.join(folder, name) for name in ("settings.local.json", "settings.json")])
    # In the home folder, the project's shared file is the user's own.
    users = os.path.join(config, "settings.json")
    return next(((file, days) for file, days in found if os.path.realpath(file) != os.path.realpath(users)), None)


def _periods_in(files: list[str]) -> Iterator[tuple[str, float]]:
    return ((file, days) for file in files if (days := days_in(dig(_document(file), PERIOD))))


def retention_in(config: str, project: str) -> Retention:
    """For the sessions of this project in this configuration folder.

    A run in any folder sweeps the sessions of all projects, so a project's period can only shorten the user's.
    """
    if managed := managed_period():
        return Retention(managed[1], managed[1], managed[0])
    values = mapping(_document(os.path.join(config, "settings.json")))
    # The client skips its cleanup while the period is invalid.
    days = (days_in(values[PERIOD]) or math.inf) if PERIOD in values else DEFAULT_DAYS
    if days == math.inf:
        return Retention(days, days)
    own = project_period(project, config)
    set_by, days = own if own and own[1] <= days else ("", days)
    return Retention(days, max(days, days_in(values.get(DESKTOP_PERIOD)) or math.inf), set_by)


def retention_for(path: str, project: str | None = None) -> Retention | None:
    """None for a file that the cleanup does not look at. If no project is given, the file's first rows name it."""
    if not (place := place_of(path)) or not path.endswith(".jsonl"):
        return None
    return retention_in(place[0], string(_end_rows(path)[0].get("cwd")) if project is None else project)


def expiry_within(days: float, path: str, retention: Retention | None) -> Expiry | None:
    """When the cleanup deletes the file, if fewer than so many days are left."""
    try:
        age = (time.time() - os.path.getmtime(path)) / DAY
    except OSError:
        return None
    if not retention or (period := retention.days) - age >= days:
        return None
    if any(row.get("entrypoint") in _DESKTOP for row in _end_rows(path)):
        period = retention.desktop_days
    return Expiry(period, period - age, retention.set_by) if period - age < days else None


def _end_rows(path: str) -> tuple[Record, Record]:
    """The first and the last row of the conversation; each is empty if it cannot be found quickly."""
    with suppress(OSError, DoctorError), open_source(path) as source:
        sample = Sample(path, source, lambda record: "type" in record)
        first = next((record for record in islice(sample.head(), _OPENING_ROWS) if "parentUuid" in record), {})
        return first, next(sample.tail(b'"parentUuid"'), {})
    return {}, {}
