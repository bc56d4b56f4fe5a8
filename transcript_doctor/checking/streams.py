"""Scan a transcript that has no file: standard input, or rows in memory."""

from __future__ import annotations

import os
from collections.abc import Iterable
from shutil import copyfileobj
from typing import IO

from ..analysis.loss import Analysis
from ..collector import collector_paused
from ..errors import DoctorError, reason
from ..lint.engine import diagnose
from ..sessions.identify import sample_of
from ..sessions.open import SQLITE_MAGIC, sessions_in
from ..sessions.unchecked import why_not_a_session
from ..storage.row_arrays import write_rows_as_lines
from ..storage.source import BLOCK, FileSource
from ..storage.spool import new_spool
from .config import Settings
from .results import FileReport, Outcome, Report
from .runs import collect_report
from .scanning import describe

_RECORDS = "<records>"  # the path in reports of rows that were given in memory

# Readers look for side files in the folders around a session's path. This module is a file, so nothing can lie below
# it, and the path is deep enough that no reader climbs out of it.
_NOWHERE = os.path.join(os.path.abspath(__file__), *["nowhere"] * 6)
_AS_LINES = os.path.join(_NOWHERE, "input.jsonl")
_AS_DOCUMENT = os.path.join(_NOWHERE, "input.json")


def scan_stream(settings: Settings, stream: IO[bytes], name: str) -> Outcome:
    """Scan the bytes of a stream, in any form that a file may have except a database. `name` is its path in reports."""
    try:
        with new_spool() as spool:
            copyfileobj(stream, spool, BLOCK)
            return _outcome(settings, FileSource(spool), name)
    except OSError as error:
        return Outcome(name, failure=reason(error))


def scan_rows(settings: Settings, rows: Iterable[object]) -> Report:
    """Scan rows as if they were the lines of a file. An error that the iterable raises reaches the caller."""
    with new_spool() as spool:
        outcome = _outcome(settings, write_rows_as_lines(rows, spool), _RECORDS)
    return collect_report([], [_RECORDS], [], [outcome], settings)


def _outcome(settings: Settings, source: FileSource, name: str) -> Outcome:
    try:
        with collector_paused():
            return Outcome(name, (_report(settings, source)._replace(path=name),))
    except Exception as error:
        return Outcome(name, failure=reason(error))


def _report(settings: Settings, source: FileSource) -> FileReport:
    if source.read(0, len(SQLITE_MAGIC)) == SQLITE_MAGIC:
        raise DoctorError("not checked: a database cannot be read from a stream; name its file")
    for path in (_AS_LINES, _AS_DOCUMENT):
        for session in sessions_in(path, source):
            if not session.origin.encoding and sample_of(path, session.source).is_blank_log():
                raise DoctorError("not checked: the input is empty")
            analysis = Analysis(session, settings.client)
            return describe(analysis, diagnose(analysis), settings)
    raise DoctorError(f"not checked: {why_not_a_session(_AS_LINES, source)}")
