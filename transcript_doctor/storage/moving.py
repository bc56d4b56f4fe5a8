"""The steps that move a session. Each is atomic, overwrites nothing, and does no harm when it is run again."""

from __future__ import annotations

import errno
import filecmp
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from io import BytesIO
from typing import NamedTuple

from ..errors import DoctorError
from ..system import files
from . import backups, staging, store
from .source import FileSource, Source, Splice, SplicedSource, open_source

# Given a file's content, an edit returns the splices that it needs, in order. It returns none for an edited file.
Edit = Callable[[Source], Sequence[Splice]]


class Carry(NamedTuple):
    """Give a file a new path. If an equal file is there already, the two become one."""

    source: str
    target: str
    keeps_source: bool = False

    def is_blocked(self) -> bool:
        """Whether a different file has the target's name."""
        return self._is_needed() and os.path.lexists(self.target) and not _are_equal(self.source, self.target)

    def run(self) -> None:
        if not self._is_needed():
            return
        if self.is_blocked():
            raise DoctorError(f"{self.target} already exists")
        folder = os.path.dirname(self.target)
        with ExitStack() as rollback:
            staging.make_folders(folder, rollback)
            if not os.path.lexists(self.target) and (self.keeps_source or not _rename(self.source, self.target)):
                _copy(self.source, self.target)
            rollback.pop_all()
        if not self.keeps_source and os.path.lexists(self.source):
            files.sync_folder(folder)  # The copy must be on the disk before the original goes.
            os.unlink(self.source)

    def _is_needed(self) -> bool:
        """A linked folder, or a file system that ignores case, can make the two paths one name of one file."""
        with suppress(OSError):
            (here, name), (there, new_name) = os.path.split(self.source), os.path.split(self.target)
            if name == new_name and os.path.samefile(here, there):
                return False
        return os.path.lexists(self.source)


class Rewrite(NamedTuple):
    """Edit a file in place, and keep its time. Its backups get the same edit, so that `undo` still works."""

    path: str
    edit: Edit
    is_shared_log: bool = False  # If so, clients that work in other projects may append to the file meanwhile.

    def run(self) -> None:
        path = os.path.realpath(backups.transcript_of(self.path))
        if not os.path.isdir(os.path.dirname(path)):
            return
        # The file itself comes last, because a second run finds the work that is left by what the file records.
        versions = list(filter(os.path.isfile, [*backups.all_of(path), path]))
        for record in list(backups.readable_records(path)):
            original, repaired = (self._edited(each, versions) for each in (record.original, record.repaired))
            if (original, repaired) != (record.original, record.repaired):
                store.put(record.path, backups.encode(original, repaired, record.is_undoable))
        for version in versions:
            with open_source(version) as old:
                if splices := self.edit(old):
                    carry_over = self.is_shared_log and version == path
                    store.replace(version, old, SplicedSource(old, splices), keep_backup=False, carry_over=carry_over)

    def _edited(self, content: backups.Content, versions: Sequence[str]) -> backups.Content:
        """The size and hash that the content has after the edit. They stay if no unedited version begins with it."""
        for version in versions:
            with open_source(version) as source:
                if content.is_prefix_of(source):
                    splices = [each for each in self.edit(source) if each.end <= content.size]
                    growth = sum(len(data) - (end - start) for start, end, data in splices)
                    return backups.Content.of(SplicedSource(source, splices), content.size + growth)
        return content


class Update(NamedTuple):
    """Change a small file of our own. A missing file is given as no bytes, and a file with no bytes is removed."""

    path: str
    change: Callable[[bytes], bytes]

    def run(self) -> None:
        old = b""
        with suppress(FileNotFoundError), open_source(self.path) as source:
            old = source.read(0, source.size)
        if (new := self.change(old)) == old:
            return
        if not new:
            os.unlink(self.path)
        elif os.path.lexists(self.path):
            store.put(self.path, new)
            os.utime(self.path)  # A replaced file keeps its time, and a cached reading would then seem current.
        else:
            store.create_all([(self.path, FileSource(BytesIO(new)))])


class Prune(NamedTuple):
    """Remove a folder, and the folders in it, as far as they hold no files."""

    folder: str

    def run(self) -> None:
        if not os.path.islink(self.folder):
            for folder, _, _ in os.walk(self.folder, topdown=False):
                with suppress(OSError):
                    os.rmdir(folder)


Step = Carry | Rewrite | Update | Prune


def _are_equal(one: str, other: str) -> bool:
    """A symbolic link never equals a file. It may lead to that very file, which must then not be removed."""
    if os.path.islink(one) or os.path.islink(other):
        return os.path.islink(one) and os.path.islink(other) and os.readlink(one) == os.readlink(other)
    filecmp.clear_cache()
    return filecmp.cmp(one, other, shallow=False)


def _rename(source: str, target: str) -> bool:
    """Returns False if the target lies on another file system."""
    try:
        os.rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        return False
    return True


def _copy(source: str, target: str) -> None:
    """The copy gets its name only when it is whole and has the times of the original."""
    if os.path.islink(source):
        os.symlink(os.readlink(source), target)
        return
    with open_source(source) as content, ExitStack() as cleanup:
        temporary, _ = staging.write_temporary(os.path.dirname(target), content, cleanup)
        files.copy_attributes(source, temporary, content.status)
        if os.path.lexists(target) or os.path.getsize(source) != content.size:
            raise DoctorError(f"another process wrote to {source} or {target} meanwhile; quit the client")
        os.rename(temporary, target)
