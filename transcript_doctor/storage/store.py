"""Create and replace files. At every moment a path holds the whole old file or the whole new one."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from io import BytesIO
from typing import NamedTuple

from ..errors import DoctorError
from ..system import files
from ..system.signals import uninterrupted
from ..system.writers import has_writer
from ..words import count
from . import backups, staging
from .source import FileSource, OpenFile, Source, open_source

_GRACE = 0.03  # seconds to wait for a client that opened the old file just before the rename
_PATIENCE = 2.0  # seconds to wait for a client to close the old file
_UPDATE_ATTEMPTS = 5

# Given a file's content, or None if there is no such file, this returns the content that it should have.
Change = Callable[[bytes | None], bytes]


class FileInUse(DoctorError):
    """Another process is writing to the file, so it was left as it was."""


class Written(NamedTuple):
    backup: str | None
    notes: list[str]


def replace(
    path: str, old: OpenFile, new: Source, *, keep_backup: bool, carry_over: bool, modified: float | None = None
) -> Written:
    """Put `new` in the place of `old`. An exception means that nothing was changed.

    With `carry_over`, lines that a client appends to the old file at the last moment are appended to the new one. The
    new file keeps the old one's mtime, unless `modified` gives another.
    """
    path = os.path.realpath(path)
    _require_unchanged(path, old)
    files.require_replaceable(path)
    link_notes = _notes_on_other_names(path, old)
    with ExitStack() as finishing, ExitStack() as rollback:
        temporary, digest = staging.write_temporary(os.path.dirname(path), new, rollback)
        files.copy_attributes(path, temporary, old.status)
        if modified is not None:
            os.utime(temporary, (modified, modified))
        repaired = backups.Content(new.size, digest)
        backup = _keep_backup(path, old, repaired, rollback) if keep_backup else None
        is_linked = backup is not None and os.path.samefile(path, backup)
        # Late lines must outlive a kill, so the old file always has a name until they have been copied.
        interim = _keep_old_file(path, old, repaired, rollback) if carry_over and not is_linked else []
        if backup or interim:
            files.sync_folder(os.path.dirname(path))
        finishing.enter_context(uninterrupted())
        files.replace_open_file(path, old.file, temporary, lambda: _require_unchanged(path, old))
        rollback.pop_all()
        old_name = interim[0] if interim else backup
        notes, is_complete = _carry_over(path, old, new.size, old_name) if carry_over else ([], True)
        for name in interim if is_complete else ():
            staging.remove(name)
        return Written(backup, [*notes, *link_notes, *_sync_after_rename(path)])


def create(path: str, content: Source) -> None:
    """Write a new file, whole or not at all. It never takes the place of an existing one."""
    with ExitStack() as rollback:
        _create(path, content, rollback)
        rollback.pop_all()


def create_from(path: str, pieces: Iterable[bytes]) -> None:
    """Like `create`, for content whose size is not known in advance."""
    if os.path.lexists(path):
        raise DoctorError(f"{path} already exists; --output never overwrites a file")
    with tempfile.TemporaryFile(dir=os.path.dirname(os.path.abspath(path))) as spool:
        spool.writelines(pieces)
        create(path, FileSource(spool))


def create_all(new_files: Sequence[tuple[str, Source]], index: tuple[str, Change] | None = None) -> None:
    """Create the files and their folders, and then enter them in an index. If a step fails, none of them is left.

    What root creates is given to the owner of the folder around it, whose client could not use it otherwise.
    """
    with ExitStack() as rollback:
        for path, content in new_files:
            staging.make_folders(os.path.dirname(os.path.abspath(path)), rollback)
            _create(path, content, rollback, for_folders_owner=True)
        with uninterrupted():  # Once the index names the files, Ctrl-C must not take them away.
            if index:
                update(*index)
            rollback.pop_all()


def put(path: str, content: bytes) -> None:
    """Write a small file whole, in the place of the one that is there, if any. No backup is kept."""
    if os.path.exists(path):
        with open_source(path) as old:
            replace(path, old, FileSource(BytesIO(content)), keep_backup=False, carry_over=False)
    else:
        create(os.path.realpath(path), FileSource(BytesIO(content)))


def update(path: str, change: Change) -> Written | None:
    """Edit a small file that a client also writes, and keep a backup. Returns None if there was nothing to change.

    If another process changes the file in between, `change` is applied again to that newer content.
    """
    for _ in range(_UPDATE_ATTEMPTS):
        with suppress(FileInUse):
            return _update_once(path, change)
        time.sleep(_GRACE)
    raise DoctorError(f"another process keeps writing to {path}; stop the client and try again")


def _update_once(path: str, change: Change) -> Written | None:
    """Read a small file, change its content and write it back. Raises `FileInUse` if it changed in between."""
    if not os.path.exists(path):
        if not (content := change(None)):
            return None
        with ExitStack() as rollback:
            staging.make_folders(os.path.dirname(os.path.abspath(path)), rollback)
            _create(os.path.realpath(path), FileSource(BytesIO(content)), rollback, for_folders_owner=True)
            rollback.pop_all()
        return Written(None, [])
    with open_source(path) as old:
        before = old.read(0, old.size)
        if (content := change(before)) == before:
            return None
        # A client may watch the file's mtime to learn that it must read the file again.
        written = replace(
            path, old, FileSource(BytesIO(content)), keep_backup=True, carry_over=False, modified=time.time()
        )
        time.sleep(_GRACE)
        late = FileSource(old.file)
        if late.read(0, late.size) != before:  # A process opened the old file between our last check and the rename.
            written.notes.append(f"another program saved it at the same moment; that version is {written.backup}")
        return written


def _create(path: str, content: Source, rollback: ExitStack, for_folders_owner: bool = False) -> None:
    folder = os.path.dirname(os.path.abspath(path))
    with ExitStack() as cleanup:
        temporary, _ = staging.write_temporary(folder, content, cleanup)
        if for_folders_owner:
            files.give_to_owner_of(folder, temporary)
        if not staging.link(temporary, path, rollback):
            if os.path.lexists(path):
                raise FileInUse(f"{path} already exists")
            with uninterrupted():  # The file system has no hard links.
                os.replace(temporary, path)
                rollback.callback(staging.remove, path)


def _keep_backup(path: str, old: OpenFile, repaired: backups.Content, rollback: ExitStack) -> str:
    backup, record = backups.next_names(path)
    # If the old file has another name, it can still be changed through that, and a linked backup would change too.
    if old.status.st_nlink > 1 or not staging.link(path, backup, rollback):
        staging.write_new(backup, old, rollback)
        files.copy_attributes(path, backup, old.status)
    _write_record(record, path, old, repaired, rollback, is_undoable=True)
    return backup


def _keep_old_file(path: str, old: OpenFile, repaired: backups.Content, rollback: ExitStack) -> list[str]:
    """Link the old file as a backup that `undo` ignores. Returns the backup and its record, if links work."""
    backup, record = backups.next_names(path)
    if not staging.link(path, backup, rollback):
        return []
    _write_record(record, path, old, repaired, rollback, is_undoable=False)
    return [backup, record]


def _write_record(
    record: str, path: str, old: OpenFile, repaired: backups.Content, rollback: ExitStack, is_undoable: bool
) -> None:
    text = backups.encode(backups.Content.of(old, old.size), repaired, is_undoable)
    _create(record, FileSource(BytesIO(text)), rollback)  # Half of a record would stop every later `undo`.
    files.give_to_owner_of(path, record)  # The user must be able to undo a repair that root made.


def _require_unchanged(path: str, old: OpenFile) -> None:
    if has_writer(old.file, path):
        raise FileInUse("another process has the file open for writing; quit the client")
    now, then = os.stat(path), old.status
    if not os.path.samestat(now, then) or (now.st_size, now.st_mtime_ns) != (then.st_size, then.st_mtime_ns):
        raise FileInUse("the file changed after it was read; quit the client")


def _carry_over(path: str, old: OpenFile, new_size: int, old_name: str | None) -> tuple[list[str], bool]:
    """Copy the whole lines that were appended to the old file after our last check to the end of the new file.

    Returns notes for the user, and whether the old file now holds nothing that the new one lacks. The new file is in
    place by now, so a failure here becomes a note.
    """
    time.sleep(_GRACE)
    deadline = time.monotonic() + _PATIENCE
    while (is_open := has_writer(old.file, old_name)) and time.monotonic() < deadline:
        time.sleep(_GRACE)
    advice = "quit the client and repair the file again"
    try:
        grown = FileSource(old.file)
        lines, newline, fragment = grown.read(old.size, grown.size).rpartition(b"\n")
        notes = _append(path, lines + newline, new_size) if newline else []
    except OSError as error:
        return [f"lines that were appended just now may not have been copied ({error.strerror}); {advice}"], False
    if is_open or fragment:
        return [*notes, f"a client is still writing to the old file; {advice}"], False
    return notes, True


def _append(path: str, lines: bytes, expected_size: int) -> list[str]:
    notes = ["carried over {} appended during the write".format(count(lines.count(b"\n"), "line"))]
    with open(path, "a+b", buffering=0) as file:
        present = FileSource(file)
        unwritten = lines if present.ends_with_newline() else b"\n" + lines
        while unwritten:
            unwritten = unwritten[file.write(unwritten) :]
        files.sync_file(file.fileno())
    if present.size > expected_size:
        notes.append("the client had already written newer lines above them; quit it and scan the file again")
    return notes


def _notes_on_other_names(path: str, old: OpenFile) -> list[str]:
    """A rename changes what one name holds, and no other hard link to the same file."""
    with suppress(OSError):
        # A repair that was killed before its rename leaves a backup that is such a link.
        ours = backups.all_of(path) if old.status.st_nlink > 1 else []
        others = old.status.st_nlink - 1 - sum(os.path.samestat(os.stat(backup), old.status) for backup in ours)
        if others > 0:
            return [f"the old content stays under {count(others, 'other hard link')} to this file"]
    return []


def _sync_after_rename(path: str) -> list[str]:
    """The new file is in place by now, so a failure becomes a note."""
    try:
        files.sync_folder(os.path.dirname(path))
    except OSError as error:
        return [f"the folder was not synced: {error.strerror}"]
    return []
