"""Take back the last repair of a file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import ExitStack

from ..adapter.abilities import client_locked_out
from ..errors import DoctorError, Failure
from ..sessions import discover
from ..sessions.open import sessions_in
from ..storage import backups, store
from ..storage.source import SplicedSource, open_source
from .repair import refuse_if_in_use


def repaired_files(paths: Sequence[str]) -> tuple[list[str], list[Failure]]:
    """The named files, and those in the named folders that have a repair to undo."""
    files, failures = [path for path in paths if not os.path.isdir(path)], []
    for folder in filter(os.path.isdir, paths):
        records, unreadable = discover.find([folder], lambda _: False, backups.RECORD_NAME.fullmatch)
        files += [record.rsplit(".", 2)[0] for record in records]
        failures += unreadable or ([] if records else [Failure(folder, "there is no repair to undo in this folder")])
    return list({os.path.realpath(file): file for file in files}.values()), failures


def undo_file(path: str) -> list[str]:
    """Bring back the bytes from before the last repair, with what was appended since. Returns notes for the user."""
    with open_source(path) as current, ExitStack() as locks:
        record = backups.last_repair(os.path.realpath(path), current)
        if not os.path.exists(record.backup):
            raise DoctorError(f"its backup {record.backup} is gone")
        carry_over = True
        for session in sessions_in(path, current):
            refuse_if_in_use(session, current)
            locks.enter_context(client_locked_out(session, path))
            carry_over = session.agent.editor(session).append_only
        with open_source(record.backup) as backup:
            if not record.original.begins(backup):
                raise DoctorError(f"its backup {record.backup} has changed since the repair")
            size, appended = record.original.size, current.read(record.repaired.size, current.size)
            # Rows must not be glued to a torn last line that the repair had removed.
            glues = appended[:1] not in b"\r\n" and size and backup.read(size - 1, size) != b"\n"
            restored = SplicedSource(backup, [(size, backup.size, b"\n" + appended if glues else appended)])
            notes = store.replace(path, current, restored, keep_backup=False, carry_over=carry_over).notes
    store.forget(record.path)
    return [f"kept {len(appended):,} bytes appended since the repair", *notes] if appended else notes
