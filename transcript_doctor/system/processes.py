"""When processes began and where they work. Only Linux tells; elsewhere a process id is all that we have."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from functools import lru_cache

_SLACK = 2.0  # seconds; the clocks of files and of processes are both coarse


def has_run_since(pid: object, path: str) -> bool:
    """Whether the process lives and could have written the file. One that began later only took over the id."""
    if not is_alive(pid):
        return False
    with suppress(OSError, ValueError, IndexError):
        ticks = int(_about(pid, "stat").rpartition(b")")[2].split()[19])
        age = float(_about(".", "uptime").split()[0]) - ticks / os.sysconf("SC_CLK_TCK")
        return time.time() - age <= os.stat(path).st_mtime + _SLACK
    return True


def working_in(folder: str) -> list[int]:
    return _by_folder(int(time.monotonic())).get(folder, [])


def arguments_of(pid: int) -> list[str]:
    with suppress(OSError):
        return os.fsdecode(_about(pid, "cmdline")).split("\0")
    return []


@lru_cache(maxsize=1)
def _by_folder(second: int) -> dict[str, list[int]]:
    """Looked up once a second, since `list` asks for every session."""
    found: dict[str, list[int]] = {}
    for name in filter(str.isdecimal, os.listdir("/proc") if os.path.isdir("/proc") else ()):
        with suppress(OSError):
            found.setdefault(os.readlink(f"/proc/{name}/cwd"), []).append(int(name))
    return found


def _about(pid: object, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb") as file:
        return file.read()


def is_alive(pid: object) -> bool:
    if type(pid) is not int or not 0 < pid < 1 << 31:
        return False
    if os.name == "nt":  # where signal 0 is Ctrl-C
        return True
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True
