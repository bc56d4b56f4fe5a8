"""The only code that writes. A transcript is at every moment the whole old file or the whole new one."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from io import BytesIO
from typing import NamedTuple

from xxhash import xxh3_128

from ..errors import DoctorError
from ..system import files
from ..system.signals import uninterrupted
from ..system.writers import has_writer
from ..words import count
from . import backups
from .source import FileSource, OpenFile, Source, open_source

_GRACE = 0.03  # seconds for a writer that had just looked the old file up
_PATIENCE = 2.0  # seconds to wait for a writer to close the old file
_BLOCKS_IN_FLIGHT = 16


class Written(NamedTuple):
    backup: str | None
    notes: list[str]


def replace(path: str, old: OpenFile, new: Source, *, keep_backup: bool, carry_over: bool) -> Written:
    """Put `new` in the place of `old`. An exception means that nothing was changed."""
    path = os.path.realpath(path)
    _require_unchanged(path, old)
    with ExitStack() as interrupts, ExitStack() as leftovers:
        temporary, digest = _write_beside(path, new, leftovers)
        files.copy_attributes(path, temporary, old.status)
        backup = _keep_backup(path, old, backups.Content(new.size, digest), leftovers) if keep_backup else None
        interrupts.enter_context(uninterrupted())
        interrupts.enter_context(files.replacing(path, old.file, temporary, lambda: _require_unchanged(path, old)))
        leftovers.pop_all()
        return Written(backup, _after_replacing(path, old, backup, carry_over and not old.file.closed))


def create(path: str, new: Source) -> None:
    """Write a new file, whole or not at all. It never takes the place of an existing one."""
    with ExitStack() as leftovers:
        temporary, _ = _write_beside(os.path.abspath(path), new, leftovers)
        try:
            os.link(temporary, path)
        except OSError:  # the name is taken, or the file system has no links
            if os.path.lexists(path):
                raise DoctorError(f"{path} already exists") from None
            os.replace(temporary, path)


def create_from(path: str, pieces: Iterable[bytes]) -> None:
    """As `create`, for content whose size is not known."""
    if os.path.lexists(path):
        raise DoctorError(f"{path} already exists; --output never overwrites a file")
    with tempfile.TemporaryFile(dir=os.path.dirname(os.path.abspath(path))) as spool:
        spool.writelines(pieces)
        create(path, FileSource(spool))


def put(path: str, content: bytes, *, keep_backup: bool) -> None:
    """Write a small file whole, in the place of the one that is there, if any."""
    source = FileSource(BytesIO(content))
    if not os.path.exists(path):
        create(os.path.realpath(path), source)
        return
    with open_source(path) as old:
        replace(path, old, source, keep_backup=keep_backup, carry_over=False)


def forget(record: str) -> None:
    """Retire an undo record that has been used. Its backup stays."""
    _remove(record)


def _write_beside(path: str, content: Source, leftovers: ExitStack) -> tuple[str, str]:
    with uninterrupted():
        descriptor, temporary = tempfile.mkstemp(".tmp", ".transcript-doctor-", os.path.dirname(path))
        leftovers.callback(_remove, temporary)
    return temporary, _fill(descriptor, content.blocks(), content.size)


def _write_new(path: str, blocks: Iterable[bytes], size: int, leftovers: ExitStack) -> None:
    with uninterrupted():
        descriptor = files.create_private(path)
        leftovers.callback(_remove, path)
    _fill(descriptor, blocks, size)


def _fill(descriptor: int, blocks: Iterable[bytes], size: int) -> str:
    digest = xxh3_128()
    with open(descriptor, "wb") as file:
        for number, block in enumerate(blocks, 1):
            digest.update(block)
            file.write(block)
            if number % _BLOCKS_IN_FLIGHT == 0:
                files.write_behind(descriptor)
        if file.tell() != size:
            raise DoctorError("the file shrank while it was being read")
        file.flush()
        files.sync_file(descriptor)
    return digest.hexdigest()


def _keep_backup(path: str, old: OpenFile, repaired: backups.Content, leftovers: ExitStack) -> str:
    backup, record = backups.next_names(path)
    # Under a second name the old file could still be changed, and a linked backup with it.
    if old.status.st_nlink > 1 or not _link(path, backup, leftovers):
        _write_new(backup, old.blocks(), old.size, leftovers)
        files.copy_attributes(path, backup, old.status)
    text = backups.encode(backups.Content.of(old, old.size), repaired)
    _write_new(record, [text], len(text), leftovers)
    files.sync_folder(os.path.dirname(path))
    return backup


def _link(path: str, backup: str, leftovers: ExitStack) -> bool:
    with uninterrupted(), suppress(OSError):
        os.link(path, backup)
        leftovers.callback(_remove, backup)
        return True
    return False


def _require_unchanged(path: str, old: OpenFile) -> None:
    if has_writer(old.file, path):
        raise DoctorError("another process has it open for writing; quit the client, or use `rescue`")
    now, then = os.stat(path), old.status
    if not os.path.samestat(now, then) or (now.st_size, now.st_mtime_ns) != (then.st_size, then.st_mtime_ns):
        raise DoctorError("it changed while it was being repaired; quit the client, or use `rescue`")


def _after_replacing(path: str, old: OpenFile, backup: str | None, carry_over: bool) -> list[str]:
    """The repair stands by now, so trouble is a note and not a failure."""
    notes = []
    steps: list[tuple[Callable[[], str | None], str]] = [
        (lambda: files.sync_folder(os.path.dirname(path)), "the folder was not synced")
    ]
    if carry_over:
        whereabouts = f"look for them at the end of {backup}" if backup else "there is no backup"
        steps.insert(
            0, (lambda: _carry_over(path, old, backup), f"lines appended just now were not copied ({whereabouts})")
        )
    for step, failure in steps:
        try:
            notes.append(step())
        except OSError as error:
            notes.append(f"{failure}: {error.strerror}")
    return [note for note in notes if note]


def _carry_over(path: str, old: OpenFile, backup: str | None) -> str:
    """Append the whole lines that a writer put into the old file after our last look."""
    time.sleep(_GRACE)
    deadline = time.monotonic() + _PATIENCE
    while (busy := has_writer(old.file, backup)) and time.monotonic() < deadline:
        time.sleep(_GRACE)
    grown = FileSource(old.file)
    lines, newline, fragment = grown.read(old.size, grown.size).rpartition(b"\n")
    notes = []
    if newline:
        with open(path, "a+b", buffering=0) as file:
            late = (b"" if FileSource(file).ends_with_newline() else b"\n") + lines + newline
            while late:
                late = late[file.write(late) :]
            files.sync_file(file.fileno())
        notes.append(f"carried over {count(lines.count(newline) + 1, 'line')} appended during the write")
    if busy or fragment:
        notes.append("a client is still writing to the old file: quit it, and see the end of the backup")
    return "; ".join(notes)


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
