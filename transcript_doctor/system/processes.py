"""Processes: whether a client still runs, and where. psutil is slow to import, so it is imported only on use."""

from __future__ import annotations

import os
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

_SLACK = 2.0  # seconds; the clocks of files and of processes are both coarse


def is_running(pid: object, *, wrote: str = "", start_stamp: object = None) -> bool:
    """Whether the process that a client recorded is still running. When in doubt, it is.

    A record outlives a killed process, whose id may since have gone to another. Two kinds of evidence tell them apart.
    `wrote` is a file that the process wrote, so it must have started before that file's last change. `start_stamp` is
    the start time that it recorded: clock ticks since boot on Linux, and what `ps -o lstart=` prints in UTC on macOS.
    """
    if type(pid) is not int or not 0 < pid < 1 << 31:
        return False
    import psutil

    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        started = process.create_time()
    except psutil.NoSuchProcess:
        # Linux can hide the processes of other users from /proc, but not from a test of the id.
        return sys.platform == "linux" and _answers_a_signal(pid)
    except (psutil.Error, OSError):
        return True
    with suppress(OSError, ValueError, OverflowError):
        if start_stamp is not None and sys.platform == "linux":
            return round((started - psutil.boot_time()) * os.sysconf("SC_CLK_TCK")) == int(str(start_stamp))
        if start_stamp is not None and sys.platform == "darwin":
            return abs(started - _parse_lstart(str(start_stamp))) <= _SLACK
    with suppress(OSError):
        return not wrote or started <= os.stat(wrote).st_mtime + _SLACK
    return True


def _answers_a_signal(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def _parse_lstart(text: str) -> float:
    return datetime.strptime(text.strip(), "%a %b %d %H:%M:%S %Y").replace(tzinfo=UTC).timestamp()


def usable_cores() -> int:
    """How many processor cores this process may run on."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def is_ancestor(pid: int) -> bool:
    """Whether that process started this one, directly or through others such as a shell."""
    import psutil

    with suppress(psutil.Error, OSError):
        return any(parent.pid == pid for parent in psutil.Process().parents())
    return False


def working_in(folder: str) -> list[int]:
    """The ids of the processes whose working folder this is."""
    return _by_folder(int(time.monotonic())).get(os.path.normcase(folder), [])


def arguments_of(pid: int) -> list[str]:
    import psutil

    with suppress(psutil.Error, OSError):
        return psutil.Process(pid).cmdline()
    return []


@lru_cache(maxsize=1)
def _by_folder(second: int) -> dict[str, list[int]]:
    """The processes are listed at most once a second, because `list` asks about every session."""
    import psutil

    found: dict[str, list[int]] = {}
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            found.setdefault(os.path.normcase(psutil.Process(pid).cwd()), []).append(pid)
    return found
