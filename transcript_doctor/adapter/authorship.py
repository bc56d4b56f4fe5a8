"""Optional abilities of an `Agent` that `conversation/` asks for: who said what, and how a session is described."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Generic

from ..core.blocks import Block
from ..core.entry import Entry
from ..storage.sample import Sample
from ..values import Record
from .agent import A
from .home import Summary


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


class KeepsSubagentFiles(ABC, Generic[A]):
    @abstractmethod
    def subagent_files(self, session: A) -> list[str]:
        """The paths of the transcripts of the subagents that the session started."""


class InlinesSubagents(ABC):
    @abstractmethod
    def subagent_of(self, record: Record) -> str:
        """The id of the subagent that wrote this side row into its parent's file; empty if the row does not say."""


class SummarisesSample(ABC):
    @abstractmethod
    def summarise(self, sample: Sample) -> Summary:
        """Describe the session for `list`, where reading the two ends of its file as a session would not do."""


class CompletesSummary(ABC, Generic[A]):
    @abstractmethod
    def completed(self, summary: Summary, session: A) -> Summary:
        """The summary with what only this agent knows of the session."""
