"""Run another program so that neither it nor any process that it starts outlives the run."""

from __future__ import annotations

import ctypes
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO

import psutil

from .signals import uninterrupted

_PR_SET_CHILD_SUBREAPER = 36
_SECONDS_TO_DIE = 5


class Family:
    """A program and its descendants. Leaving the `with` block ends them all."""

    def __init__(self) -> None:
        self._strangers = set(psutil.Process().children(recursive=True))
        self._members: set[psutil.Process] = set()
        self._first: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Family:
        _adopt_orphans(True)
        return self

    def start(self, command: Sequence[str], folder: str, environment: Mapping[str, str], output: IO[bytes]) -> None:
        """Start the program with no input, and away from the terminal."""
        self._first = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )

    def wait(self, seconds: float) -> int | None:
        """The program's exit code, or None if it still runs after this time."""
        assert self._first
        if sys.platform != "linux":  # There, a process whose parent has ended can no longer be traced to this one.
            self._find_members()
        with suppress(subprocess.TimeoutExpired):
            self._first.wait(seconds)
        return self._first.returncode

    def __exit__(self, *_: object) -> None:
        with uninterrupted():
            ended: set[psutil.Process] = set()
            while remaining := self._find_members() - ended:  # A process may have started another before it ended.
                for process in remaining:
                    with suppress(psutil.Error):
                        process.kill()
                self._end_group()
                psutil.wait_procs(remaining, _SECONDS_TO_DIE)
                ended |= remaining
            self._end_group()
            _adopt_orphans(False)

    def _find_members(self) -> set[psutil.Process]:
        self._members |= set(psutil.Process().children(recursive=True)) - self._strangers
        return self._members

    def _end_group(self) -> None:
        if first := self._first:
            self._first = None
            if sys.platform != "win32":
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(first.pid, signal.SIGKILL)
            with suppress(subprocess.TimeoutExpired):
                first.wait(_SECONDS_TO_DIE)


def _adopt_orphans(adopt: bool) -> None:
    """On Linux, have a descendant whose parent ends become a child of this process, so that a daemon is found too."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (adopt, 0, 0, 0)))


@contextmanager
def cleaning_up_on_signals() -> Iterator[None]:
    """Treat SIGTERM and a closed terminal like Ctrl-C, so that the block cleans up. An ignored signal stays ignored."""
    fatal = [signal.SIGTERM]
    if sys.platform != "win32":
        fatal.append(signal.SIGHUP)
    can_handle = threading.current_thread() is threading.main_thread()
    unhandled = [each for each in fatal if can_handle and signal.getsignal(each) == signal.SIG_DFL]
    for each in unhandled:
        signal.signal(each, signal.default_int_handler)
    try:
        yield
    finally:
        for each in unhandled:
            signal.signal(each, signal.SIG_DFL)
