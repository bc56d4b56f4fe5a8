"""Whether any process has a file open for writing."""

from __future__ import annotations

import signal
import sys
from typing import IO

if sys.platform == "win32":
    from . import windows
else:
    import fcntl

_LSOF = "/usr/sbin/lsof"  # It is a part of macOS.
_LSOF_TIMEOUT = 10  # seconds


def has_writer(file: IO[bytes], path: str | None) -> bool:
    """False where the system cannot tell, as on many network file systems.

    `path` is a name that `file` has now, or None if it has none. Linux needs no name, but macOS and Windows do.
    """
    if sys.platform == "linux":
        try:  # Linux grants a read lease only on a file that nobody has open for writing.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # The default signal, SIGIO, would end this process.
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False
    if path is None:
        return False
    if sys.platform == "win32":
        return windows.is_open_for_writing(path)
    return _lsof_lists_a_writer(path)


def _lsof_lists_a_writer(path: str) -> bool:
    """With `-F a`, lsof prints a line for each descriptor's access mode: `ar` to read, `aw` to write, `au` for both."""
    import subprocess

    command = [_LSOF, "-w", "-n", "-P", "-F", "a", "--", path]
    try:
        listing = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_LSOF_TIMEOUT).stdout
    except (OSError, subprocess.TimeoutExpired):
        return False
    return not {b"aw", b"au"}.isdisjoint(listing.split())
