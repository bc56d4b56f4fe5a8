"""Prompts that lie only in the queue's records.

Each prompt that is typed while the agent works gets an `enqueue` record. Older releases then give it to the model
without saving a row for it, and a session that is killed never takes it from the queue.
"""

from __future__ import annotations

from ...conversation.records import attributed, typed_text
from ...core.entry import ASIDE, ATTACHMENT, COMMAND, NOTICE, PROMPT, Entry, by_position
from ...core.session import Session
from ...storage.lines import records_of_type
from ...values import string

_LONGEST_QUEUE = 100  # a row is compared with this many of the prompts that were queued before it


def only_in_queue(session: Session) -> list[Entry]:
    operations = {
        Entry(line, start, size, "", None, ATTACHMENT, string(record.get("timestamp")))
        for line, start, size, record in records_of_type(session.source, "queue-operation")
    }
    if not operations:
        return []
    rows = (row for row in session.entries if row.kind in (PROMPT, COMMAND, NOTICE, ATTACHMENT))
    waiting: list[tuple[Entry, str]] = []
    for row in sorted([*operations, *rows], key=by_position):
        if row.flags & ASIDE or not (waiting or row in operations):
            continue
        record = session.record(row)
        if row not in operations:
            _remove_those_in(typed_text(attributed(session.agent, record)), waiting)
        elif record.get("operation") == "popAll":  # the user took the prompt back, to edit it
            _remove_those_in(string(record.get("content")), waiting)
        elif text := typed_text(attributed(session.agent, record)).strip():
            waiting.append((row, text))
    return [row for row, _ in waiting]


def _remove_those_in(saved: str, waiting: list[tuple[Entry, str]]) -> None:
    """The client joins the prompts that it takes from the queue together, each on lines of its own."""
    lines = _as_lines(saved)
    for at in reversed(range(max(0, len(waiting) - _LONGEST_QUEUE), len(waiting))):
        if (queued := _as_lines(waiting[at][1])) in lines:
            lines = lines.replace(queued, "\n", 1)
            del waiting[at]


def _as_lines(text: str) -> str:
    """Normalise a prompt for comparison: single spaces, a line break at each end, and no `!` before a command."""
    return "".join(f"\n{' '.join(line.split())}" for line in text.strip().removeprefix("!").splitlines()) + "\n"
