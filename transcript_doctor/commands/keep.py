"""`keep`: raise the retention period of each installed client that deletes old sessions."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .. import registry
from ..adapter.cleanup import Cleanup, Override, Setting
from ..errors import DoctorError
from ..sessions.find import Filter, find_sessions
from ..sessions.stores import all_stores, paths_of
from ..storage.settings_text import SettingsText, edit_settings
from ..system.paths import working_folder
from ..values import dig


class Change(NamedTuple):
    setting: Setting
    old: object  # None if the file did not have the setting
    new: object


class Kept(NamedTuple):
    """What became of one settings file."""

    client: str
    path: str
    changes: Sequence[Change] = ()
    overrides: Sequence[Override] = ()
    backup: str | None = None
    notes: Sequence[str] = ()
    failure: str = ""  # why the file was left as it was


def keep(days: int, dry_run: bool) -> Iterator[Kept]:
    """A file that cannot be edited does not hold up the others."""
    for format, cleanup in registry.cleanups().items():
        paths = {os.path.realpath(path): path for path in reversed(cleanup.user_settings())}
        projects = _projects_of(format) if paths else []
        for path in reversed(paths.values()):
            kept = Kept(registry.agent_for(format).name, path, overrides=cleanup.overrides(path, projects, days))
            try:
                yield _with_retention_raised(kept, cleanup, days, dry_run)
            except DoctorError as error:
                yield kept._replace(failure=str(error))


def _with_retention_raised(kept: Kept, cleanup: Cleanup, days: int, dry_run: bool) -> Kept:
    changes: list[Change] = []

    def edit(settings: SettingsText) -> None:
        values = settings.values()
        wanted = cleanup.longer_retention(values, days)
        changes[:] = [Change(setting, dig(values, *setting), value) for setting, value in wanted.items()]
        for setting, value in wanted.items():
            settings.set(setting, value)

    written = edit_settings(kept.path, edit, cleanup.allows_comments, dry_run)
    return kept._replace(changes=changes, backup=written.backup, notes=written.notes) if written else kept


def _projects_of(format: str) -> list[str]:
    """The working folder, and every folder in which the agent has held a session."""
    places = paths_of(store for store in all_stores() if store.format == format)
    sessions = find_sessions(places, Filter(format=format))[0] if places else []
    return sorted({working_folder(), *(session.project for session in sessions)} - {""})
