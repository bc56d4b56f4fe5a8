"""User turns that are missing, or that were written twice."""

from __future__ import annotations

from collections.abc import Iterator

from ...analysis.loss import Analysis
from ...core.entry import ERROR, MESSAGES, NOTICE, PROMPT, REPLY, SUMMARY, UNREADABLE, Entry
from ...core.fix import Fix
from ...lint.rule import Fault, Layer, Place, Rule
from .session import PiSession

LOST_USER_TURN = Rule("lost-user-turn", Layer.CONTENT)
DUPLICATE_USER_TURN = Rule("duplicate-user-turn", Layer.CONTENT)


@LOST_USER_TURN.check(PiSession)
def no_prompt_at_all(session: PiSession, analysis: Analysis) -> Iterator[Fault]:
    if any(row.kind in (PROMPT, SUMMARY, UNREADABLE) for row in session.entries):
        return
    # An extension's message can start a turn as a prompt does.
    first = next((row for row in session.entries if row.kind in (REPLY, NOTICE)), None)
    if first and first.kind == REPLY:
        message = "there are replies but no prompt at all; this file cannot give the prompts back"
        yield Fault("warning", first.line, message)


@DUPLICATE_USER_TURN.check(PiSession)
def duplicate_turns(session: PiSession, analysis: Analysis) -> Iterator[Fault]:
    by_key: dict[str, Entry] = {}
    unanswered: Entry | None = None
    for row in analysis.history.rows:
        if row.kind == PROMPT:
            key = session.keys.get(row.id)
            if key and (first := by_key.setdefault(key, row)) is not row:
                message = f"this prompt has the same idempotency key as line {first.line}: one turn was written twice"
                fix = Fix(session.text(first) == session.text(row), removes=[row])
                yield Fault("error", row.line, message, fix, [Place(first, "the first copy")])
            elif unanswered and not (key and unanswered.id in session.keys) and _same_prompt(session, unanswered, row):
                message = f"this prompt repeats line {unanswered.line} with no reply in between"
                fix = Fix(False, removes=[row])
                yield Fault("warning", row.line, message, fix, [Place(unanswered, "the first copy")])
            unanswered = row
        elif row.kind in MESSAGES or row.kind == NOTICE or (row.kind == ERROR and not session.resends_after_errors):
            unanswered = None


def _same_prompt(session: PiSession, first: Entry, second: Entry) -> bool:
    text = session.text(second)
    return text == session.text(first) and not is_heartbeat(text)


def is_heartbeat(text: str) -> bool:
    return "HEARTBEAT" in text or "heartbeat poll" in text
