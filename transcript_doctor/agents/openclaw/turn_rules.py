"""User turns that OpenClaw lost, wrote twice, or took from an internal run."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator

from ...analysis.loss import Analysis
from ...core.entry import ERROR, MESSAGES, NOTICE, PROMPT, REPLY, SUMMARY, UNREADABLE, Entry
from ...core.fix import Edit, Fix, Waiver
from ...lint.rule import Fault, Layer, Place, Rule
from ...storage import splice
from ...values import Record, dig, moment, new_id, timestamp
from ..pi.editor import PiEditor
from ..pi.session import PiSession
from . import side_files

LOST_USER_TURN = Rule("lost-user-turn", Layer.CONTENT)
DUPLICATE_USER_TURN = Rule("duplicate-user-turn", Layer.CONTENT)
INTERNAL_PROMPT_LEAK = Rule("internal-prompt-leak", Layer.CONTENT)

_CUT_AT = 32_768  # the trajectory cuts strings here
_SLACK = 1.0  # seconds by which a row may trail the last event of its run
_RETRY_PREFIX = re.compile(r"\A\[Retry [^\]\n]*\]\s*")


@LOST_USER_TURN.check(PiSession)
def lost_turns(session: PiSession, analysis: Analysis) -> Iterator[Fault]:
    faults = list(_runs_without_a_row(session, analysis)) if session.agent.format == "openclaw" else []
    yield from faults
    if faults or any(row.kind in (PROMPT, SUMMARY, UNREADABLE) for row in session.entries):
        return
    # An extension's message can start a turn as a prompt does.
    first = next((row for row in session.entries if row.kind in (REPLY, NOTICE)), None)
    if first and first.kind == REPLY:
        message = "there are replies but no prompt at all; this file cannot give the prompts back"
        yield Fault("warning", first.line, message)


def _runs_without_a_row(session: PiSession, analysis: Analysis) -> Iterator[Fault]:
    if not (runs := side_files.runs(session.path, session.id)) or session.stand_ins:
        return
    times = sorted(moment(row.time) or 0.0 for row in session.entries if row.kind == PROMPT)
    internal = {run.id for run in side_files.internal_runs(session.path)}
    texts: list[str] | None = None
    began = previous_end = moment(session.header.get("timestamp")) or 0.0
    for run in runs:
        has_row = bisect_right(times, run.ended + _SLACK) > bisect_right(times, previous_end)
        previous_end = max(previous_end, run.ended)
        if has_row or run.ended < began or run.id in internal or any(map(_is_heartbeat, run.prompts)):
            continue
        if texts is None:
            texts = [session.text(row).strip() for row in session.entries if row.kind in (PROMPT, NOTICE)]
        if not any(_holds(prompt, text) for prompt in run.prompts for text in texts if text):
            yield _lost_turn(session, analysis.history.chain, run)


def _holds(submitted: str, text: str) -> bool:
    """Whether a submitted prompt, with its prefixes and perhaps cut short, is this row's text."""
    bare = _RETRY_PREFIX.sub("", submitted).strip()
    return bool(re.search(rf"(?<!\w){re.escape(text)}(?!\w)", bare)) if text in bare else bare[: _CUT_AT - 200] in text


def _is_heartbeat(text: str) -> bool:
    return "HEARTBEAT" in text or "heartbeat poll" in text


def _lost_turn(session: PiSession, chain: list[Entry], run: side_files.Run) -> Fault:
    index = next((at for at, row in enumerate(chain) if (moment(row.time) or 0) >= run.submitted), len(chain))
    parent, child = chain[index - 1] if index else None, chain[index] if index < len(chain) else None
    near, time = child or parent, timestamp(run.submitted)
    line, lost = near.line if near else 1, f"a turn was attempted at {time} but has no user row"
    text = _RETRY_PREFIX.sub("", run.prompts[0]) if run.prompts else ""
    if not text or len(run.prompts[0]) >= _CUT_AT or side_files.INTERNAL_MARKER.search(text) or session.linear:
        return Fault("warning", line, f"{lost}, and its text does not survive whole")
    fix = Fix(False, _insert_prompt(PiEditor(session), text, run.submitted, parent, child), waivers=[Waiver.ADDS])
    return Fault("error", line, f"{lost}; its text survives in the trajectory", fix)


def _insert_prompt(
    editor: PiEditor, text: str, seconds: float, parent: Entry | None, child: Entry | None
) -> list[Edit]:
    id, time = new_id(text, timestamp(seconds)), timestamp(seconds)
    message = {"role": "user", "content": [{"type": "text", "text": text}], "timestamp": round(seconds * 1000)}
    row = splice.encode(
        {"type": "message", "id": id, "parentId": parent and parent.id, "timestamp": time, "message": message}
    )
    if not child:
        return editor.append(parent.line if parent else 1, "put the prompt back after it", row)
    return [
        *editor.set_field(child, (editor.parent_key(child),), id, "link to that prompt"),
        Edit.inserting(child.line, child.start, "put the prompt back before it", row + editor.newline),
    ]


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
        elif row.kind in MESSAGES or row.kind == NOTICE or (row.kind == ERROR and session.agent.format == "pi"):
            unanswered = None  # in pi, only the user sends a prompt again after an error


def _same_prompt(session: PiSession, first: Entry, second: Entry) -> bool:
    text = session.text(second)
    return text == session.text(first) and not _is_heartbeat(text)


@INTERNAL_PROMPT_LEAK.check(PiSession)
def leaked_prompts(session: PiSession, analysis: Analysis) -> Iterator[Fault]:
    by_id = analysis.graph.by_id
    runs = side_files.internal_runs(session.path) if session.agent.format == "openclaw" else []
    # An internal file begins as a copy of the visible one, so its own prompts are those under ids unknown here.
    related = [run for run in runs if run.session == session.id or not by_id.keys().isdisjoint(run.prompts)]
    internal = {text: run for run in related for id, text in run.prompts.items() if id not in by_id and text}
    for row in analysis.history.rows:
        if row.kind == PROMPT:
            text = session.text(row)
            run = internal.get(text)
            is_leak = side_files.INTERNAL_MARKER.search(text) or (run and row.id not in run.prompts)
            if is_leak and not _says_it_is_internal(session.record(row)):
                evidence = "repeats a prompt of an internal run" if run else "holds OpenClaw's internal context"
                yield Fault("warning", row.line, f"this user row {evidence}", Fix(False, removes=[row]))


def _says_it_is_internal(prompt: Record) -> bool:
    return dig(prompt, "message", "provenance", "kind") in ("inter_session", "internal_system")
