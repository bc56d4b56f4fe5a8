"""A Gemini CLI file is a log of edits to a list of messages. This module replays such a log."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...core.entry import Entry


class Put(NamedTuple):
    """Adds a message. If a message already has that id, it is replaced in place."""

    id: str
    row: Entry


class Clear(NamedTuple):
    """Drops all messages, as `$set.messages` does. Each message in its list then follows as a `Put`."""

    is_accident: bool


class Rewind(NamedTuple):
    """Drops a message and all later ones. If no message has that id, it drops every message."""

    id: str
    meant: str | None  # the id that it should name; None if it should drop nothing


class Rearrange(NamedTuple):
    removed: Sequence[str]
    moved_to_end: Sequence[str]


Change = Put | Clear | Rewind | Rearrange


class Messages:
    def __init__(self, as_written: bool) -> None:
        self.as_written = as_written  # If false, accidental clears and broken rewinds are replayed as repaired.
        self.by_id: dict[str, Entry] = {}  # in the order of the conversation

    def apply(self, change: Change) -> None:
        if isinstance(change, Put):
            self.by_id[change.id] = change.row
        elif isinstance(change, Clear):
            if self.as_written or not change.is_accident:
                self.by_id.clear()
        elif isinstance(change, Rewind):
            target = change.id if self.as_written else change.meant
            while target is not None and self.by_id and self.by_id.popitem()[0] != target:
                pass
        else:
            for id in change.removed:
                self.by_id.pop(id, None)
            for id in change.moved_to_end:
                if id in self.by_id:
                    self.by_id[id] = self.by_id.pop(id)


def replay(changes: Iterable[Change], as_written: bool) -> list[Entry]:
    messages = Messages(as_written)
    for change in changes:
        messages.apply(change)
    return list(messages.by_id.values())
