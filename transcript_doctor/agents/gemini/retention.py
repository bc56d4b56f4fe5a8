"""Which sessions Gemini CLI keeps, according to its settings."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from ...adapter.cleanup import DAY, WARNING_DAYS
from ...observations import now, observed
from ...storage import backups
from ...storage.settings import json5_settings
from ...storage.side_files import names_in
from ...system.paths import local_path
from ...values import Record, dig, mapping, string
from .detect import SESSION_NAME
from .home import chats_folder, project_of, system_folder, user_settings

SECTION = ("general", "sessionRetention")

_DEFAULTS = {"enabled": True, "maxAge": "30d"}
_UNITS = {"h": 3600, "d": DAY, "w": 7 * DAY, "m": 30 * DAY}


class Retention(NamedTuple):
    is_enabled: bool  # If not, the cleanup deletes nothing, not even the sessions that the client cannot resume.
    max_age: float = math.inf  # seconds
    max_count: int | None = None  # for each project

    @classmethod
    def of(cls, sections: Iterable[Record]) -> Retention:
        """Each section overrides those before it. The client skips its whole cleanup if a limit is invalid."""
        values = _DEFAULTS | {key: value for section in sections for key, value in section.items()}
        age, limit = values["maxAge"], values.get("maxCount")
        max_age = _seconds_in(age) if age else math.inf
        is_age_valid = max_age >= (_seconds_in(values.get("minRetention")) or DAY)
        max_count = math.ceil(min(limit, 1e9)) if isinstance(limit, int | float) and limit >= 1 else None
        is_count_valid = max_count is not None or "maxCount" not in values or isinstance(limit, str)
        if values["enabled"] and is_age_valid and is_count_valid and (age or max_count):
            return cls(True, max_age, max_count)
        return cls(False)


def _seconds_in(period: object) -> float:
    """A period such as `30d` in seconds; 0 if the client cannot parse it."""
    found = re.fullmatch(r"([0-9]+)([hdwm])", string(period))
    return float(found[1]) * _UNITS[found[2]] if found else 0


def section_in(file: str) -> Record:
    return mapping(dig(json5_settings(file), *SECTION))


def system_files() -> tuple[str, str]:
    """An administrator's defaults, which every other file overrides, and the file that overrides every other."""
    system = os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or os.path.join(system_folder(), "settings.json")
    defaults = os.path.join(os.path.dirname(system), "system-defaults.json")
    return os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or defaults, system


def project_settings(project: str) -> list[str]:
    return [os.path.join(folder, ".gemini", "settings.json")] if (folder := local_path(project)) else []


def user_settings_beside(projects_folder: str) -> str:
    """The client's sandbox keeps its sessions in `.cache/.gemini/tmp`, but reads the usual settings."""
    top, name = os.path.split(os.path.dirname(projects_folder))
    return os.path.join(os.path.dirname(top) if os.path.basename(top) == ".cache" else top, name, "settings.json")


@observed
def retention_for(path: str) -> Retention:
    return Retention.of(_sections_for(path))


def _sections_for(path: str) -> list[Record]:
    chats, (defaults, system) = chats_folder(path), system_files()
    user = user_settings_beside(str(chats.parent.parent)) if chats else user_settings()
    return [section_in(file) for file in (defaults, user, *project_settings(project_of(path)), system)]


def is_cleaned_up(path: str) -> bool:
    return not backups.is_ours(path) and retention_for(path).is_enabled


def seconds_left(path: str, updated: float) -> float:
    """The time until the cleanup deletes a session for its age, or would do so if it were turned on."""
    return updated + Retention.of([*_sections_for(path), {"enabled": True}]).max_age - now()


def expires_soon(path: str, updated: float) -> bool:
    """Whether the cleanup will delete the session for its age within a week."""
    return bool(chats_folder(path)) and seconds_left(path, updated) <= WARNING_DAYS * DAY and is_cleaned_up(path)


def session_limit(path: str) -> int | None:
    """How many sessions the cleanup keeps in the folder of `path`, if it is set to count them."""
    return retention_for(path).max_count if chats_folder(path) and not backups.is_ours(path) else None


def sessions_beside(path: str) -> list[str]:
    """The other files in the folder that count towards that limit."""
    folder, own_name = os.path.split(path)
    names = (name for name in names_in(folder or ".") if name != own_name and SESSION_NAME.fullmatch(name))
    return [os.path.join(folder, name) for name in names]
