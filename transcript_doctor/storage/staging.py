"""Write files that are not yet in use: temporary files, backups and undo records.

Each function takes a `rollback` stack and adds to it the removal of what it creates. The caller empties that stack with
`pop_all` once the whole write has succeeded.
"""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from typing import IO

from xxhash import xxh3_128

from ..errors import DoctorError
from ..system import files
from ..system.processes import is_running
from ..system.signals import uninterrupted
from .listing import TEMPORARY_PREFIX, TEMPORARY_SUFFIX, listing_of
from .source import Source

_BLOCKS_IN_FLIGHT = 16


def write_temporary(folder: str, content: Source, rollback: ExitStack) -> tuple[str, str]:
    """Write the content to a private file in the folder. Returns the file's path and the content's hash."""
    _remove_abandoned_temporaries(folder)
    with uninterrupted():
        descriptor, temporary = tempfile.mkstemp(TEMPORARY_SUFFIX, f"{TEMPORARY_PREFIX}{os.getpid()}-", folder)
        file = _opened(descriptor, temporary, rollback)
    return temporary, _fill(file, content.blocks(), content.size)


def write_new(path: str, content: Source, rollback: ExitStack) -> None:
    """Write a private file under a name that must be free."""
    with uninterrupted():
        file = _opened(files.create_private(path), path, rollback)
    _fill(file, content.blocks(), content.size)


def link(path: str, new_name: str, rollback: ExitStack) -> bool:
    """Give the file a second name. Returns False if the name is taken or the file system has no hard links."""
    with uninterrupted(), suppress(OSError):
        os.link(path, new_name)
        rollback.callback(remove, new_name)
        return True
    return False


def make_folders(folder: str, rollback: ExitStack) -> None:
    """Create the folder and its missing parents. When root does this, each belongs to the owner of its parent."""
    parent = os.path.dirname(folder)
    if os.path.isdir(folder) or parent == folder:
        return
    make_folders(parent, rollback)
    with uninterrupted():
        os.mkdir(folder, 0o700)
        rollback.callback(_remove_if_empty, folder)
    files.give_to_owner_of(parent, folder)


def remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)


def _remove_if_empty(folder: str) -> None:
    with suppress(OSError):
        os.rmdir(folder)


def _remove_abandoned_temporaries(folder: str) -> None:
    """A process that is killed cannot clean up, so the next write in the folder does that for it."""
    with suppress(OSError):
        for name, pid in listing_of(folder).temporaries.items():
            if not is_running(pid):
                remove(os.path.join(folder, name))


def _opened(descriptor: int, path: str, rollback: ExitStack) -> IO[bytes]:
    """The new file, which a rollback closes and then removes. Windows cannot remove a file that is still open."""
    rollback.callback(remove, path)
    return rollback.enter_context(open(descriptor, "wb"))


def _fill(file: IO[bytes], blocks: Iterable[bytes], size: int) -> str:
    """Write the blocks, sync them and close the file. Returns their hash."""
    digest, descriptor = xxh3_128(), file.fileno()
    with file:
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
