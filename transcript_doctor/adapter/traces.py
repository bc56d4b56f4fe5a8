"""What a session leaves in an agent's other files. An agent that leaves such things has a `traces.py` with `TRACES`."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping

from .home import Remnant, Summary, Trace
from .stores import Store


class Traces(ABC):
    """Neither method may raise an error because a file is missing or corrupt."""

    @abstractmethod
    def of_deleted(self, store: Store, living: Mapping[str, Summary]) -> Iterator[Trace]:
        """The traces of the store's sessions, except those in `living`, which holds the existing sessions by id."""

    @abstractmethod
    def remnants(self, path: str, id: str) -> list[Remnant]:
        """The session's text in the agent's other files. The session's own file may be gone."""


def is_command(typed: str) -> bool:
    """Whether a line of a prompt history is a shell command, or a slash command with at most one argument."""
    return typed.startswith("!") or bool(re.fullmatch(r"/[\w:-]+\s*\S*\s*", typed))


def files_below(folder: str) -> list[str]:
    return sorted(os.path.join(inner, name) for inner, _, names in os.walk(folder) for name in names)
