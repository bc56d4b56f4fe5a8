"""The ability behind `rescue --text-only`: a new session that holds nothing but plain text."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar, Generic, Literal, NamedTuple

from .agent import A

if TYPE_CHECKING:
    from .rescue import Draft, NewSession


class PlainMessage(NamedTuple):
    role: Literal["user", "assistant"]
    text: str  # valid Unicode, and not blank
    id: str  # a UUID
    time: float  # seconds since the epoch; later than that of the message before


class WritesPlainText(ABC, Generic[A]):
    # The client takes a prompt that begins with one of these for a command or for its own text.
    reserved_openings: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def plain_session(self, draft: Draft[A], messages: Iterable[PlainMessage]) -> NewSession:
        """A session that sends exactly these messages, in the place where `rescue` would put it.

        The first message is a prompt, and at least one is a reply. The draft has no rows.
        """

    def is_taken_for_a_prompt(self, text: str) -> bool:
        return not text.lstrip().startswith(self.reserved_openings)

    def as_prompt(self, text: str) -> str:
        """The text in a form that the client sends as the user's."""
        return text if self.is_taken_for_a_prompt(text) else f"[Prompt]\n{text}"
