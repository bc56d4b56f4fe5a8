"""Codex writes each prompt and each reply twice: as an item for the model, and as an event for the screen.

This module counts both in each turn, and keeps the turns in which the counts differ. No text is held or compared here,
because this runs for every message of every rollout.
"""

from __future__ import annotations

from itertools import takewhile
from typing import NamedTuple

from ...core.blocks import Role
from ...storage.salvage import TORN, BadLine
from ...values import Record, array, dig, string

OLD_STYLE_EVENTS: dict[str, Role] = {"user_message": "user", "agent_message": "assistant"}
_SHOWN_ITEMS: dict[str, Role] = {"UserMessage": "user", "AgentMessage": "assistant"}
_REVIEW_STATES = {
    "entered_review_mode": True,
    "EnteredReviewMode": True,
    "exited_review_mode": False,
    "ExitedReviewMode": False,
}


class Copy(NamedTuple):
    """An event that repeats a message."""

    line: int
    start: int
    end: int
    is_old_style: bool  # a `user_message` or an `agent_message`, which the view of a paginated rollout ignores


class UnevenTurn(NamedTuple):
    """A turn in which one speaker's items and events do not match in number, or in which the events are old-style.

    A turn that has lost rows is kept too, because there the numbers can match by chance.
    """

    start: int
    end: int
    role: Role
    items: int
    copies: list[Copy]
    was_cut_short: bool  # by the user, an error or a compaction
    is_merged: bool  # The start of another turn is missing inside it.
    has_lost_rows: bool  # It is merged, or holds a torn line.


class Copies:
    def __init__(self, bad_lines: list[BadLine]) -> None:
        self._bad_lines = bad_lines  # The reader adds to this list as it goes.
        self.is_paginated = False  # The reader sets this from the header.
        self.uneven_turns: list[UnevenTurn] = []
        self._is_in_review = self._has_reviewed = False
        self._started: set[str] = set()  # the ids of the turns
        self._begin_turn(0)

    def note_item(self, role: Role) -> None:
        self._items[role] += 1

    def note_interruption(self) -> None:
        self._was_cut_short = True

    def note_event(self, line: int, start: int, end: int, event: Record) -> None:
        type_ = string(event.get("type"))
        if type_ == "token_count":  # By far the most common event, so it is ruled out first.
            return
        if type_ == "item_completed":
            type_ = string(dig(event, "item", "type"))
        if role := _SHOWN_ITEMS.get(type_) or OLD_STYLE_EVENTS.get(type_):
            if not self._is_in_review:  # A review is shown here, but its items are in a thread of its own.
                self._copies[role].append(Copy(line, start, end, type_ in OLD_STYLE_EVENTS))
        elif type_ == "task_started":
            self.end_turn(start)
            if id := string(event.get("turn_id")):
                self._started.add(id)
        elif type_ == "task_complete":
            self._note_completion(event)
        elif type_ in _REVIEW_STATES:
            self._is_in_review, self._has_reviewed = _REVIEW_STATES[type_], True
        elif type_ in ("turn_aborted", "error"):
            self.note_interruption()

    def _note_completion(self, event: Record) -> None:
        """A turn that ends but never started has lost rows, unless it is a review, which may start under another id."""
        id = string(event.get("turn_id"))
        if id and self._started and id not in self._started and not self._has_reviewed:
            self._is_merged = True
        self._has_reviewed = self._is_in_review
        if event.get("error"):
            self.note_interruption()

    def end_turn(self, end: int) -> None:
        has_lost_rows = self._is_merged or self._holds_a_torn_line()
        for role, every_copy in self._copies.items():
            # If the new-style events cover every item, any old-style ones only say the same again.
            new_style = [copy for copy in every_copy if not copy.is_old_style]
            copies = new_style if len(new_style) >= max(1, self._items[role]) else every_copy
            has_ignored_events = self.is_paginated and len(copies) > len(new_style)
            if len(copies) != self._items[role] or has_ignored_events or has_lost_rows:
                state = self._was_cut_short, self._is_merged, has_lost_rows
                self.uneven_turns.append(UnevenTurn(self._start, end, role, self._items[role], copies, *state))
        self._begin_turn(end)

    def _holds_a_torn_line(self) -> bool:
        in_this_turn = takewhile(lambda bad: bad.start >= self._start, reversed(self._bad_lines))
        return bool(self._bad_lines) and any(bad.kind == TORN for bad in in_this_turn)

    def _begin_turn(self, start: int) -> None:
        self._start, self._was_cut_short, self._is_merged = start, False, False
        self._items: dict[Role, int] = {"user": 0, "assistant": 0}
        self._copies: dict[Role, list[Copy]] = {"user": [], "assistant": []}


def text_of(event: Record) -> str:
    """The text of the message that the event repeats."""
    parts = array(dig(event, "item", "content"))
    return string(event.get("message")) or "".join(string(dig(part, "text")) for part in parts)
