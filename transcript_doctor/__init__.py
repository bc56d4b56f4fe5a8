"""fsck for the transcripts of AI coding agents. Only the names in `__all__` are public; see docs/api.md."""

from __future__ import annotations

import os
from collections.abc import Iterable

from .commands.results import Failure, FileReport, Finding, Repair, Report
from .errors import DoctorError

__all__ = ["DoctorError", "Failure", "FileReport", "Finding", "Repair", "Report", "repair", "scan"]


def scan(
    path: str | os.PathLike[str],
    *more: str | os.PathLike[str],
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    strict: bool = False,
    client: str | None = None,
) -> Report:
    """Check files and folders. No configuration file is read."""
    from .commands import config, runs

    settings = config.Settings().with_flags(list(select), list(ignore), strict, client)
    return runs.scan([os.fspath(each) for each in (path, *more)], settings)


def repair(
    path: str | os.PathLike[str],
    *more: str | os.PathLike[str],
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    strict: bool = False,
    client: str | None = None,
    dry_run: bool = False,
    unsafe: bool = False,
    tip: str | None = None,
    output: str | os.PathLike[str] | None = None,
    backup: bool = True,
) -> Report:
    """Repair files and folders, as `transcript-doctor repair` does."""
    from .commands import config, repairing, runs

    settings = config.Settings().with_flags(list(select), list(ignore), strict, client)
    options = repairing.Options(dry_run, unsafe, tip, None if output is None else os.fspath(output), backup)
    return runs.repair([os.fspath(each) for each in (path, *more)], settings, options)
