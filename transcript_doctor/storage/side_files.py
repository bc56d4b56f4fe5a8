"""Files that a client keeps beside its sessions. One that is missing or corrupt is read as empty, with no error."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import orjson

from ..errors import DoctorError
from ..observations import observed
from ..values import Record
from .lines import read_rows
from .source import open_source

MAX_SIDE_FILE = 256 << 20


def side_document(path: str) -> Any:
    """The JSON value in the file, or None."""
    with suppress(OSError, DoctorError, ValueError), open_source(path) as source:
        return orjson.loads(source.read(0, MAX_SIDE_FILE).decode("utf-8-sig"))
    return None


def side_records(path: str, is_row: Callable[[Record], bool] = lambda record: "type" in record) -> Iterator[Record]:
    with suppress(OSError, DoctorError, ValueError), open_source(path) as source:
        for *_, record, _ in read_rows(source, [], is_row, MAX_SIDE_FILE):
            yield record


@observed
def names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (OSError, ValueError):
        return []


def logs_in(folder: str, subfolder: str) -> list[str]:
    """The JSON lines files in a subfolder. Its name may come from a transcript, so a path in its place finds none."""
    inner = os.path.join(folder, subfolder)
    names = names_in(inner) if subfolder in names_in(folder) else []
    return [os.path.join(inner, name) for name in names if name.endswith(".jsonl")]
