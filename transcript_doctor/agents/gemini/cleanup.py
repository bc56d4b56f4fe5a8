"""At each start, Gemini CLI deletes the project's sessions that are older than `maxAge` or beyond `maxCount`."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

from ...adapter.cleanup import DAY, EXPIRES_SOON, WARNING_DAYS, Cleanup, Override, Setting
from ...adapter.home import Note, Summary
from ...errors import DoctorError
from ...storage.remembering import while_unchanged
from ...storage.settings import json5_settings
from ...storage.side_files import names_in
from ...storage.source import open_source
from ...values import Record, dig, mapping, moment
from .detect import SESSION_NAME
from .home import HOME, project_of
from .retention import (
    SECTION,
    Retention,
    project_settings,
    retention_for,
    section_in,
    system_files,
    user_settings_beside,
)

_AMPLE_COUNT = 1_000_000  # Removing the user's limit would uncover an administrator's default, so it is raised.
_LAST_UPDATED = re.compile(rb'"lastUpdated"\s*:\s*"([^"]{1,40})"')
_END = 64 << 10  # bytes


class GeminiCleanup(Cleanup):
    allows_comments = True

    def note(self, summary: Summary) -> Note | None:
        path = summary.path
        if not _is_swept(path) or not (fate := _fate(path, summary.last_active, retention_for(path))):
            return None
        files = [*project_settings(project_of(path)), system_files()[1]]
        user = user_settings_beside(os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(path)))))
        others = [file for file in files if file != user and {"maxAge", "maxCount"} & section_in(file).keys()]
        section = ".".join(SECTION)
        advice = f"{others[-1]} sets `{section}`" if others else f"`keep` raises the limits in `{section}` to stop that"
        return Note(EXPIRES_SOON, f"Gemini CLI will delete it {fate}; {advice}", ["rescue" if others else "keep"])

    def count_expiring(self, paths: Iterable[str]) -> int:
        by_folder: dict[str, Retention] = {}
        expiring = 0
        for path in filter(_is_swept, paths):
            if (folder := os.path.dirname(path)) not in by_folder:
                by_folder[folder] = retention_for(path)
            expiring += bool(_fate(path, _last_updated(path), by_folder[folder]))
        return expiring

    def user_settings(self) -> list[str]:
        files = dict.fromkeys(user_settings_beside(store.path) for store in HOME.stores())
        return [file for file in files if os.path.isdir(os.path.dirname(file))]

    def longer_retention(self, values: Record, days: int) -> dict[Setting, object]:
        """Where the cleanup is off, even by an invalid value, a valid value would turn it on. So nothing changes."""
        defaults, system = map(section_in, system_files())
        own = [defaults, mapping(dig(values, *SECTION))]
        if not Retention.of([*own, system]).is_enabled:
            return {}
        retention, changes = Retention.of([*own, {"enabled": True}]), dict[Setting, object]()
        if retention.max_age < days * DAY:
            changes[(*SECTION, "maxAge")] = f"{days}d"
        if retention.max_count and retention.max_count < _AMPLE_COUNT:
            changes[(*SECTION, "maxCount")] = _AMPLE_COUNT
        return changes

    def overrides(self, user_settings: str, projects: Sequence[str], days: int) -> list[Override]:
        defaults, system = system_files()
        raised = {key[-1]: value for key, value in self.longer_retention(json5_settings(user_settings), days).items()}
        below = [section_in(defaults), section_in(user_settings), raised]
        found: dict[tuple[str, str], Override] = {}
        for own in ([], *map(project_settings, projects)):
            files = [*(file for file in own if os.path.realpath(file) != os.path.realpath(user_settings)), system]
            retention = Retention.of([*below, *map(section_in, files)])
            limits = ["maxAge"] * (retention.max_age < days * DAY)
            limits += ["maxCount"] * ((retention.max_count or _AMPLE_COUNT) < _AMPLE_COUNT)
            for limit in limits:
                # If no such file sets the limit, then one of them turns on a cleanup that the user has turned off.
                causes = ((file, key) for key in (limit, "enabled") for file in files[::-1] if key in section_in(file))
                if cause := next(causes, None):
                    file, key = cause
                    effect = f"Gemini CLI goes by that value{'' if file == system else ' in that project'}"
                    found[cause] = Override(file, (*SECTION, key), section_in(file)[key], file == system, effect)
        return list(found.values())


def _is_swept(path: str) -> bool:
    """Whether the file lies in a `chats` folder, under a name that the cleanup looks at."""
    folder, name = os.path.split(os.path.abspath(path))
    return os.path.basename(folder) == "chats" and SESSION_NAME.fullmatch(name) is not None


def _fate(path: str, updated: float, retention: Retention) -> str:
    """When and why the cleanup will delete the session; empty if the session is safe for now."""
    left, limit = updated + retention.max_age - time.time(), retention.max_count
    if left <= 0:
        return "for its age at its next start in this project"
    folder, name = os.path.split(os.path.abspath(path))
    if limit and name in _newest_first(folder)[limit:]:
        return f"at its next start in this project, where it keeps only the newest {limit}"
    return "for its age within a week" if left <= WARNING_DAYS * DAY else ""


@while_unchanged
def _newest_first(folder: str) -> list[str]:
    names = filter(SESSION_NAME.fullmatch, names_in(folder))
    return sorted(names, key=lambda name: -_last_updated(os.path.join(folder, name)))


def _last_updated(path: str) -> float:
    """A log records each update at its end. A document, or a log that was never updated, has the time in its head."""
    with suppress(OSError, DoctorError), open_source(path) as source:
        tail = source.read(max(0, source.size - _END), source.size) if path.endswith(".jsonl") else b""
        times = _LAST_UPDATED.findall(tail)[-1:] or _LAST_UPDATED.findall(source.read(0, _END))[:1]
        return (moment(times[0].decode(errors="replace")) if times else None) or source.status.st_mtime
    return time.time()


CLEANUP = GeminiCleanup()
