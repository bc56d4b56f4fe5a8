"""What an agent must supply. The optional parts are in `abilities.py`."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from ..core.blocks import Block
from ..core.session import Origin, Session
from ..values import Record
from .detector import Detector
from .editor import Editor
from .home import Home
from .loader import Loader

if TYPE_CHECKING:
    from ..lint.rule import Check

A = TypeVar("A", bound=Session)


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
