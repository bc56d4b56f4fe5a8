"""What an agent must supply. The optional parts are in `abilities.py`."""

from __future__ import annotations

import os
import re
from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from ..core.blocks import Block
from ..core.session import Origin, Session
from ..storage.sample import Sample
from ..values import UUID_PATTERN, Record
from .detector import Detector
from .editor import Editor
from .home import Home, Summary
from .loader import Loader

if TYPE_CHECKING:
    from ..lint.rule import Check

A = TypeVar("A", bound=Session)

_ID_AT_THE_END = re.compile(rf"[-_]({UUID_PATTERN.pattern}|[0-9a-f]{{8}})$")


class Agent(Detector, Generic[A]):
    """Only `format`, `name`, `match`, `read` and `blocks` have to be written."""

    id_key: ClassVar[str] = ""  # the key that holds a row's id
    parent_key: ClassVar[str] = ""  # the key that names a row's parent; empty if history is the order of the rows
    home: ClassVar[Home] = Home()
    checks: ClassVar[Sequence[Check[Any]]] = ()  # in addition to, or in place of, those of `lint/checks.py`

    @abstractmethod
    def read(self, origin: Origin) -> A:
        """Read the whole session, whatever its bytes are. A repair reads its own result with this too."""

    @abstractmethod
    def blocks(self, record: Record) -> list[Block]:
        """All the content in an entry's record, in order. Each block's path leads to a value in the record."""

    def loader(self, session: A) -> Loader[A]:
        return Loader(session)

    def editor(self, session: A) -> Editor[A]:
        return Editor(session)

    def summarise(self, sample: Sample) -> Summary:
        """Describe the session for `list`, from the two ends of its file alone."""
        return self.summary_of(self.read(Origin(sample.path, sample.ends())))._replace(size=sample.source.size)

    def summary_of(self, session: A) -> Summary:
        id = session.id or _id_in_name(session.path)
        facts = session.name(), session.project, session.last_active() or 0, session.source.size
        return Summary(id, session.path, self.format, *facts, key=session.origin.key)


def _id_in_name(path: str) -> str:
    """The id of a session whose rows no longer give one. Most agents put it at the end of the file's name."""
    stem = os.path.splitext(os.path.basename(path))[0]
    return found[1] if (found := _ID_AT_THE_END.search(stem)) else stem
