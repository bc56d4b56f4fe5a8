"""Questions about a file's status, in a form that the cache can ask again."""

from __future__ import annotations

import os
import time

from ..observations import is_recording, mark_unrepeatable, observed
from ..system.files import Stamp, stamp_of

# A file system's clock advances in steps, so a second change just after the first can leave the same times.
SETTLING_SECONDS = 2.0
# Times in whole hundredths of a second come from a file system such as FAT, which keeps no true time of change.
_COARSE_NANOSECONDS = 10_000_000


def note_content(path: str) -> None:
    """Make the result that is being computed depend on the file's content. Call this before the file is read."""
    if is_recording() and (found := stamp(path)):
        is_settled = time.time() - found.changed / 1e9 >= SETTLING_SECONDS
        if not (is_settled and found.changed % _COARSE_NANOSECONDS):
            mark_unrepeatable()


@observed
def stamp(path: str) -> Stamp | None:
    """None if there is no such file."""
    try:
        return stamp_of(path)
    except (OSError, ValueError):
        return None


@observed
def exists(path: str) -> bool:
    return os.path.exists(path)


@observed
def is_file(path: str) -> bool:
    return os.path.isfile(path)


@observed
def real_path(path: str) -> str:
    return os.path.realpath(path)


@observed
def link_target(path: str) -> str:
    """The real path of a symbolic link. Any other path is returned as it is, which is quicker than `real_path`."""
    return os.path.realpath(path) if os.path.islink(path) else path
