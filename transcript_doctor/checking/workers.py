"""Spread files over processes. The outcomes are the same for any number of processes, but their order is not."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from ..system.paths import is_working_folder_deleted
from ..system.processes import usable_cores
from .results import Outcome

if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from multiprocessing.process import BaseProcess

Work = Callable[[list[str]], Iterator[Outcome]]

_BATCH = 64  # A worker is given at most this many files at a time.
_BYTES_PER_JOB = 16 << 20  # Starting a process costs about as much as reading this many bytes.
_FILE_OVERHEAD = 64 << 10  # Opening a file costs about as much as reading this many bytes.


def worthwhile_jobs(paths: list[str]) -> int:
    """How many processes these files are worth: at most one for each core, and fewer for a small job."""
    most, work = min(usable_cores(), len(paths)), 0
    for path in paths if most > 1 else ():
        with suppress(OSError):
            work += os.path.getsize(path) + _FILE_OVERHEAD
        if work >= most * _BYTES_PER_JOB:
            break
    return max(1, min(most, work // _BYTES_PER_JOB))


def run(work: Work, paths: list[str], jobs: int) -> Iterator[Outcome]:
    """Do the work on all paths in that many processes, and yield each outcome as it finishes."""
    # Unless it forks, multiprocessing starts a worker in the working folder, and fails if that folder is gone.
    if jobs <= 1 or len(paths) <= 1 or is_working_folder_deleted():
        return work(paths)
    return _in_processes(work, paths, min(jobs, len(paths)))


def _in_processes(work: Work, paths: list[str], jobs: int) -> Iterator[Outcome]:
    # The standard pools hang, or fail every pending task, when one worker dies.
    import multiprocessing.connection

    batches = list(_batches(paths, jobs))[::-1]
    busy: dict[Connection, list[str]] = {}
    processes: list[BaseProcess] = []

    def assign(connection: Connection) -> None:
        busy[connection] = batches.pop()
        with suppress(OSError):  # If the worker has died, receiving its answer fails below.
            connection.send(busy[connection])

    try:
        while batches or busy:
            while batches and len(busy) < jobs:
                ours, theirs = multiprocessing.Pipe()
                processes.append(multiprocessing.Process(target=_serve, args=(work, theirs, ours), daemon=True))
                processes[-1].start()
                theirs.close()
                assign(ours)
            ready = multiprocessing.connection.wait(list(busy))
            for connection in [each for each in busy if each in ready]:
                batch = busy.pop(connection)
                try:
                    outcomes: list[Outcome] = connection.recv()
                except (EOFError, OSError):
                    if len(batch) > 1:  # Retry each file alone, so that only the one at fault fails.
                        batches += [[path] for path in batch]
                    else:
                        yield Outcome(batch[0], failure="the process that was reading it died, perhaps out of memory")
                    continue
                if batches:
                    assign(connection)
                yield from outcomes
    finally:
        for process in processes:
            process.kill()
            process.join()


def _batches(paths: list[str], jobs: int) -> Iterator[list[str]]:
    """Split the paths into batches that get smaller towards the end, so that the workers finish together."""
    start = 0
    while start < len(paths):
        size = max(1, min(_BATCH, (len(paths) - start) // (4 * jobs)))
        yield paths[start : start + size]
        start += size


def _serve(work: Work, connection: Connection, parents_end: Connection) -> None:
    """The main loop of a worker. It ignores Ctrl-C, since the parent stops its workers itself."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    parents_end.close()  # While this copy is open, the pipe would not close when the parent exits.
    with suppress(EOFError, OSError):
        while True:
            connection.send(list(work(connection.recv())))
