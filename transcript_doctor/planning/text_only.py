"""`rescue --text-only`: from the chosen rows to the plain messages that an agent's writer is given."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from ..adapter.rescue import Draft
from ..adapter.writer import PlainMessage, WritesPlainText
from ..conversation.budget import Budget
from ..conversation.fit import Turns, fitted, separable_turns, without_middle
from ..conversation.model import Message, Place
from ..conversation.plain import as_plain_text, joined, with_text
from ..conversation.reading import messages_at
from ..conversation.size import BYTES_PER_TOKEN, text_tokens, token_rate
from ..core.entry import Entry
from ..core.session import Session
from ..core.tally import Tally
from ..errors import DoctorError
from ..values import moment, new_id

_LONGEST_MESSAGE = 500_000  # tokens; no model takes a much longer one, and some APIs refuse it outright
_SUMMARY_HEADING = "[Summary of the earlier conversation]\n"
_NO_PROMPT = "[The first prompt was not saved.]"
_NO_REPLY = "[No reply was saved.]"
# Kept out of the budget for what is added after the cuts: the two marks above, and a writer's label on each prompt.
_RESERVE, _OVERHEAD = 16, 4


def has_text(session: Session, rows: Iterable[Entry]) -> bool:
    """Whether the rows hold anything that the user typed or that the model said or did."""
    messages = (message for row in rows for message in messages_at(session, Place(row)) if message.role != "system")
    return any(as_plain_text(messages, Tally()))


def plain_messages(
    writer: WritesPlainText[Any], draft: Draft[Any], places: Sequence[Place], found: Sequence[Message], fit: int | None
) -> Iterator[PlainMessage]:
    """The messages of these places, then the ones that were `found` outside the rows. They are read as a stream."""
    session, turns = draft.session, separable_turns(places)

    def read(tally: Tally) -> Turns:
        in_rows = ((message for place in turn for message in messages_at(session, place)) for turn in turns)
        turn_by_turn: Turns = chain(in_rows, ([message] for message in found))
        for messages in turn_by_turn:
            yield (_sendable(message, tally) for message in as_plain_text(messages, tally))

    if fit is None:
        messages: Iterator[Message] = chain.from_iterable(read(draft.tally))
    else:
        rate = token_rate(session, [place.row for place in places])
        tallies = iter((draft.tally, Tally()))  # the second reading must not count the same things again
        budget = Budget(fit, rate, reserved=_RESERVE)
        messages = fitted(lambda: map(joined, read(next(tallies))), budget, draft.tally, _OVERHEAD)
    spoken = (each._replace(role="user") if each.role == "summary" else each for each in messages)
    return _with_ids_and_times(writer, draft, joined(spoken, _LONGEST_MESSAGE * BYTES_PER_TOKEN))


def _sendable(message: Message, tally: Tally) -> Message:
    text = message.text.encode(errors="replace").decode()  # half of a surrogate pair becomes a question mark
    if text_tokens(text) > _LONGEST_MESSAGE:
        text = without_middle(text, _LONGEST_MESSAGE, tally)
    return with_text(message._replace(fate="resumed"), _SUMMARY_HEADING + text if message.role == "summary" else text)


def _with_ids_and_times(
    writer: WritesPlainText[Any], draft: Draft[Any], messages: Iterable[Message]
) -> Iterator[PlainMessage]:
    """Each message keeps its time as far as times rise, since some clients resume from the newest row."""
    previous = 0.0
    for number, (is_reply, text, written) in enumerate(_opened_and_answered(messages)):
        previous = max(previous + 0.002, moment(written) or previous or time.time())
        id = new_id(draft.id, "message", number)
        yield PlainMessage(
            "assistant" if is_reply else "user", text if is_reply else writer.as_prompt(text), id, previous
        )


def _opened_and_answered(messages: Iterable[Message]) -> Iterator[tuple[bool, str, str]]:
    """Whether each message is a reply, its text and its time. APIs want a prompt first, and some clients a reply."""
    is_opened = is_answered = False
    for message in messages:
        is_reply = message.role == "assistant"
        if is_reply and not is_opened:
            yield False, _NO_PROMPT, message.time
        is_opened, is_answered = True, is_answered or is_reply
        yield is_reply, message.text, message.time
    if not is_opened:
        raise DoctorError("no text of a prompt, a reply or a summary is left in this session")
    if not is_answered:
        yield True, _NO_REPLY, ""
