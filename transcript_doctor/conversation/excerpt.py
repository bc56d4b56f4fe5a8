"""`--text-only` and `--fit` for an export, in which a conversation and its appendices share one budget."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from ..core.session import Session
from ..core.tally import Tally
from .budget import Budget
from .fit import Turns, fitted, separable_turns
from .model import Message, Place
from .plain import as_plain_text, joined
from .size import text_tokens, token_rate

_OVERHEAD = 10  # tokens of headings, labels and fences around each block
_PREAMBLE = 120  # tokens of the title and the facts above the conversation, and of a mark for an appendix


class Excerpt:
    """The conversation has first claim on the budget. An appendix is given whole if there is room left for it."""

    def __init__(self, text_only: bool, fit: int | None) -> None:
        self.text_only, self.fit = text_only, fit
        self._spare = fit or 0

    def filtered(self, messages: Iterable[Message]) -> Iterable[Message]:
        return as_plain_text(messages, Tally()) if self.text_only else messages

    def conversation(
        self, session: Session, places: Sequence[Place], read: Callable[[], Iterable[Message]]
    ) -> Iterable[Message]:
        """`read` gives the messages of the places, anew at each call."""
        if self.fit is None:
            return self.filtered(read())
        turn_of = {place.row: number for number, turn in enumerate(separable_turns(places)) for place in turn}

        def turns() -> Turns:
            groups = groupby(self.filtered(read()), key=lambda message: message.row and turn_of[message.row])
            messages = (turn for _, turn in groups)
            return map(joined, messages) if self.text_only else messages

        rate = token_rate(session, [place.row for place in places if place.fate == "resumed"])
        return self._within(turns, Budget(self.fit, rate, _PREAMBLE))

    def loose(self, messages: Sequence[Message]) -> list[Message]:
        """For a session that has no conversation, but only messages that were found elsewhere."""
        if self.fit is None:
            return list(self.filtered(messages))
        return self._within(lambda: ([each] for each in self.filtered(messages)), Budget(self.fit, reserved=_PREAMBLE))

    def appendix(self, messages: Iterable[Message]) -> Iterable[Message] | None:
        """The messages of an appendix, or None if they do not all fit in what is left of the budget."""
        if self.fit is None:
            return self.filtered(messages)
        taken, spare = [], self._spare - 2 * _OVERHEAD
        for message in self.filtered(messages):
            if (spare := spare - _cost(message)) < 0:
                return None
            taken.append(message)
        self._spare = spare if taken else self._spare
        return taken

    def _within(self, turns: Callable[[], Turns], budget: Budget) -> list[Message]:
        kept = list(fitted(turns, budget, Tally(), _OVERHEAD))  # no larger than the budget
        self._spare = budget.room - sum(map(_cost, kept))
        return kept


def _cost(message: Message) -> int:
    return text_tokens(message.text) + _OVERHEAD * len(message.blocks)
