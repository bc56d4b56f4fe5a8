"""Optional abilities of an `Agent` that tell `conversation/` who said what. A plain scan uses none of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Generic

from ..core.blocks import Block
from ..core.entry import Entry
from ..values import Record
from .agent import A


class TellsAuthors(ABC):
    @abstractmethod
    def attributed(self, record: Record, blocks: list[Block]) -> list[Block]:
        """The record's blocks, each with its true author as its role. `blocks` are the record's blocks as stored.

        A text with two authors becomes several blocks with the same path. The record need not be an entry's.
        """


class QueuesPrompts(ABC, Generic[A]):
    @abstractmethod
    def queued_prompts(self, session: A) -> list[Entry]:
        """New entries for the records that hold a prompt which never became a row of the conversation."""
