"""`saboteur.py ACTION N ARGS...` runs the command, and at its Nth I/O call fails, interrupts or kills it."""

import errno
import io
import os
import signal
import sys

from transcript_doctor.cli import main
from transcript_doctor.commands import repair  # noqa: F401  (so that imports are not counted)
from transcript_doctor.storage import source, staging, store

KILLED = 137

action, steps_left = sys.argv[1], int(sys.argv[2])


def step():
    global steps_left
    steps_left -= 1
    if steps_left == -1:
        os.write(2, b"sabotaged\n")
        if action == "fail":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if action == "kill":
            os._exit(KILLED)  # As with SIGKILL, nothing is cleaned up. This works on Windows too.
        signal.raise_signal(signal.SIGINT)


def sabotage(function):
    def call(*args, **kwargs):
        step()
        return function(*args, **kwargs)

    return call


class File(io.FileIO):
    read = sabotage(io.FileIO.read)

    def write(self, data):
        written = super().write(data[: len(data) // 2])
        step()
        return written + super().write(data[len(data) // 2 :])


for name in ("open", "fstat", "scandir", "link", "replace", "fsync", "chmod", "chown", "utime"):
    if hasattr(os, name):  # Windows has no `chown`.
        setattr(os, name, sabotage(getattr(os, name)))
source.open = staging.open = store.open = lambda file, mode, buffering=0, opener=None: File(file, mode, opener=opener)
main(sys.argv[3:])
