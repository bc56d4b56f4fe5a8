"""fsck for the transcripts of AI coding agents. Only the names in `__all__` are public; see docs/api.md."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from .checking.config import Settings, load
from .checking.results import FileReport, Finding, Repair, Report
from .errors import DoctorError, Failure

if TYPE_CHECKING:
    from .conversation.model import Message

__all__ = [
    "DoctorError",
    "Failure",
    "FileReport",
    "Finding",
    "Repair",
    "Report",
    "read",
    "repair",
    "scan",
    "scan_records",
]


def scan(
    path: str | os.PathLike[str],
    *more: str | os.PathLike[str],
    select: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    strict: bool = False,
    client: str | None = None,
    config: str | os.PathLike[str] | None = None,
    skip_others: bool = True,
) -> Report:
    """Check files and folders. No configuration file is read but `config`."""
    from .commands.scan import scan as scan_paths

    settings = _settings(config, select, ignore, strict, client, skip_others)
    return scan_paths([os.fspath(each) for each in (path, *more)], settings)


def scan_records(
    rows: Iterable[Mapping[str, Any]],
    *,
    select: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    strict: bool = False,
    client: str | None = None,
    config: str | os.PathLike[str] | None = None,
) -> Report:
    """Check the rows of one session, in the order in which they were written. A finding's line is its row's number."""
    from .checking.streams import scan_rows

    if isinstance(rows, str | bytes | Mapping | os.PathLike):
        raise DoctorError(f"scan_records takes an iterable of dicts, such as a list, and not a {type(rows).__name__}")
    return scan_rows(_settings(config, select, ignore, strict, client, False), rows)


def repair(
    path: str | os.PathLike[str],
    *more: str | os.PathLike[str],
    select: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    strict: bool = False,
    client: str | None = None,
    dry_run: bool = False,
    unsafe: bool = False,
    tip: str | None = None,
    output: str | os.PathLike[str] | None = None,
    backup: bool = True,
    config: str | os.PathLike[str] | None = None,
    skip_others: bool = True,
) -> Report:
    """Repair files and folders, as `transcript-doctor repair` does."""
    from .commands import repair as verb

    settings = _settings(config, select, ignore, strict, client, skip_others)
    options = verb.Options(dry_run, unsafe, tip, None if output is None else os.fspath(output), backup)
    return verb.repair([os.fspath(each) for each in (path, *more)], settings, options)


def read(path: str | os.PathLike[str], *, session: str | None = None, client: str | None = None) -> list[Message]:
    """The messages of a session, as `transcript-doctor export` gives them. `session` picks one of a database."""
    from .commands.export import ExportOptions, export
    from .sessions.resolve import Target

    options = ExportOptions(_settings(None, (), (), False, client, False).client)
    with export(Target(os.fspath(path), session), options) as exported:
        return [*exported.conversation, *exported.found]


def _settings(
    file: str | os.PathLike[str] | None,
    select: str | Iterable[str],
    ignore: str | Iterable[str],
    strict: bool,
    client: str | None,
    skip_others: bool,
) -> Settings:
    settings = Settings() if file is None else load(os.fspath(file))
    selected, ignored = ([rules] if isinstance(rules, str) else list(rules) for rules in (select, ignore))
    return settings.with_flags(selected, ignored, strict or None, client)._replace(skip_others=skip_others)
