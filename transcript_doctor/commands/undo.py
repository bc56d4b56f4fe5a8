"""`undo`: take back the last repair of a file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import ExitStack

from ..adapter.abilities import client_locked_out
from ..checking.in_use import refuse_if_in_use
from ..core.session import Session
from ..errors import DoctorError, Failure
from ..sessions import discover
from ..sessions.open import origins_in, sessions_in
from ..storage import backups, staging, store
from ..storage.source import Source, SplicedSource, open_source
from ..storage.stranded import stranded_records


def repaired_files(paths: Sequence[str]) -> tuple[list[str], list[Failure]]:
    """The named files, and those in the named folders that have a repair to undo."""
    files, failures = [path for path in paths if not os.path.isdir(path)], []
    for folder in filter(os.path.isdir, paths):
        records, unreadable = discover.find_all([folder], backups.RECORD_NAME.fullmatch)
        repaired = [file for file in map(backups.transcript_of, records) if _may_be_transcript(file)]
        files += repaired
        failures += unreadable or ([] if repaired else [Failure(folder, "there is no repair to undo in this folder")])
    return list({os.path.realpath(file): file for file in files}.values()), failures


def _may_be_transcript(path: str) -> bool:
    """Whether the file, or a backup of it, holds a session. One that cannot be read may do so.

    We also keep backups of settings and of a client's index, but those edits are no repairs. Taking back `keep` would
    let the client delete sessions, and taking back an entry of the index would hide a rescued session.
    """
    try:
        versions = list(filter(os.path.lexists, [path, *backups.all_of(path)]))
        for version in versions:
            with open_source(version) as source:
                if any(origins_in(path, source)):
                    return True
    except (OSError, DoctorError):
        return True
    return not versions


def undo_file(path: str) -> list[str]:
    """Bring back the bytes from before the last repair, with what was appended since. Returns notes for the user."""
    with open_source(path) as current, ExitStack() as locks:
        record = backups.last_repair(os.path.realpath(path), current)
        if not os.path.exists(record.backup):
            raise DoctorError(f"its backup {record.backup} is gone")
        carry_over, stranded = True, b""
        for session in sessions_in(path, current):
            refuse_if_in_use(session, current)
            locks.enter_context(client_locked_out(session, path))
            carry_over = session.agent.editor(session).append_only
            stranded = _lines_only_in(record.backup, session) if carry_over else b""
        appended = stranded + current.read(record.repaired.size, current.size)
        with open_source(record.backup) as backup:
            if not record.original.is_prefix_of(backup):
                raise DoctorError(f"its backup {record.backup} has changed since the repair")
            restored = _followed_by(backup, record.original.size, appended)
            notes = store.replace(path, current, restored, keep_backup=False, carry_over=carry_over).notes
    staging.remove(record.path)  # The backup itself stays.
    return [f"kept {len(appended):,} bytes appended since the repair", *notes] if appended else notes


def _lines_only_in(backup: str, session: Session) -> bytes:
    """What the client wrote to the old file during the repair. Without the undo record, no scan could find it."""
    found = stranded_records(session.path, session.source, session.agent.is_row)
    newline = session.agent.editor(session).newline
    return b"".join(raw + newline for each in found if each.backup == backup for raw in each.records)


def _followed_by(backup: Source, size: int, appended: bytes) -> Source:
    """The backup's first `size` bytes, and then `appended`, which must not be glued to a torn last line."""
    needs_newline = appended[:1] not in b"\r\n" and size and backup.read(size - 1, size) != b"\n"
    return SplicedSource(backup, [(size, backup.size, b"\n" + appended if needs_newline else appended)])
