"""Pause the garbage collector while it would find nothing to free."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # Python's default is a few hundred or thousand.


@contextmanager
def collector_paused() -> Iterator[None]:
    """Use this while making many objects that stay alive or form no cycles. Each collection would walk them all."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def collect_rarely() -> None:
    """For a process that runs one command. Most of its objects stay to the end, such as modules and reports."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
