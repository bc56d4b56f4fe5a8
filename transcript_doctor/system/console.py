"""The standard output streams."""

from __future__ import annotations

import errno
import io
import os
import sys


def is_closed_pipe(error: OSError) -> bool:
    """Whether a write failed because the reader has gone, as `head` does. Windows calls that an invalid argument."""
    is_windows_form = sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or is_windows_form


def prepare_output() -> None:
    """Make standard output and standard error able to print any text.

    Python writes to a pipe or a file on Windows in a legacy code page, but the programs that read it expect UTF-8.
    """
    encoding = "utf-8" if sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING") else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
