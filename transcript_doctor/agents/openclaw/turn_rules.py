"""User turns that OpenClaw lost, wrote twice, or took from an internal run."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator

from ...analysis.loss import Analysis
from ...core.entry import (
    ERROR,
    MESSAGES,
    NOTICE,
    PROMPT,
    REPLY,
    SUMMARY,
    UNREADABLE,
    Entry,
    Fault,
    Fix,
    Place,
    moment,
    timestamp,
)
from ..pi import Pi
from . import side_files as openclaw

_CUT_AT = 32_768  # the trajectory cuts strings here
_SLACK = 1.0  # seconds by which a row may trail the last event of its run
_RETRY_PREFIX = re.compile(r"\A\[Retry [^\]\n]*\]\s*")


def lost_turns(transcript: Pi, analysis: Analysis) -> Iterator[Fault]:
    faults = list(_runs_without_a_row(transcript, analysis)) if transcript.format == "openclaw" else []
    yield from faults
    if faults or any(row.kind in (PROMPT, SUMMARY, UNREADABLE) for row in transcript.entries):
        return
    # An extension's message can start a turn as a prompt does.
    first = next((row for row in transcript.entries if row.kind in (REPLY, NOTICE)), None)
    if first and first.kind is REPLY:
        message = "there are replies but no prompt at all; this file cannot give the prompts back"
        yield Fault("lost-user-turn", "warning", first.line, message)


def _runs_without_a_row(transcript: Pi, analysis: Analysis) -> Iterator[Fault]:
    if not (runs := openclaw.runs(transcript.path, transcript.session)) or transcript.stand_ins:
        return
    times = sorted(moment(row.time) or 0.0 for row in transcript.entries if row.kind is PROMPT)
    internal = {run.id for run in openclaw.internal_runs(transcript.path)}
    texts: list[str] | None = None
    began = previous_end = moment(transcript.header.get("timestamp")) or 0.0
    for run in runs:
        has_row = bisect_right(times, run.ended + _SLACK) > bisect_right(times, previous_end)
        previous_end = max(previous_end, run.ended)
        if has_row or run.ended < began or run.id in internal or any(map(_is_heartbeat, run.prompts)):
            continue
        if texts is None:
            texts = [transcript.text(row).strip() for row in transcript.entries if row.kind in (PROMPT, NOTICE)]
        if not any(_holds(prompt, text) for prompt in run.prompts for text in texts if text):
            yield _lost_turn(transcript, analysis.history.chain, run)


def _holds(submitted: str, text: str) -> bool:
    """Whether a submitted prompt, with its prefixes and perhaps cut short, is this row's text."""
    bare = _RETRY_PREFIX.sub("", submitted).strip()
    return bool(re.search(rf"(?<!\w){re.escape(text)}(?!\w)", bare)) if text in bare else bare[: _CUT_AT - 200] in text


def _is_heartbeat(text: str) -> bool:
    return "HEARTBEAT" in text or "heartbeat poll" in text


def _lost_turn(transcript: Pi, chain: list[Entry], run: openclaw.Run) -> Fault:
    index = next((at for at, row in enumerate(chain) if (moment(row.time) or 0) >= run.submitted), len(chain))
    parent, child = chain[index - 1] if index else None, chain[index] if index < len(chain) else None
    near, time = child or parent, timestamp(run.submitted)
    line, lost = near.line if near else 1, f"a turn was attempted at {time} but has no user row"
    text = _RETRY_PREFIX.sub("", run.prompts[0]) if run.prompts else ""
    if not text or len(run.prompts[0]) >= _CUT_AT or openclaw.INTERNAL_MARKER.search(text) or transcript.linear:
        return Fault("lost-user-turn", "warning", line, f"{lost}, and its text does not survive whole")
    fix = Fix(False, transcript.insert_prompt(text, time, round(run.submitted * 1000), parent, child))
    return Fault("lost-user-turn", "error", line, f"{lost}; its text survives in the trajectory", fix)


def duplicate_turns(transcript: Pi, analysis: Analysis) -> Iterator[Fault]:
    by_key: dict[str, Entry] = {}
    unanswered: Entry | None = None
    for row in analysis.history.rows:
        if row.kind is PROMPT:
            key = transcript.keys.get(row.id)
            if key and (first := by_key.setdefault(key, row)) is not row:
                message = f"this prompt has the same idempotency key as line {first.line}: one turn was written twice"
                fix = Fix(transcript.text(first) == transcript.text(row), removes=[row])
                yield Fault("duplicate-user-turn", "error", row.line, message, fix, [Place(first, "the first copy")])
            elif (
                unanswered
                and not (key and unanswered.id in transcript.keys)
                and _same_prompt(transcript, unanswered, row)
            ):
                message = f"this prompt repeats line {unanswered.line} with no reply in between"
                fix = Fix(False, removes=[row])
                yield Fault(
                    "duplicate-user-turn", "warning", row.line, message, fix, [Place(unanswered, "the first copy")]
                )
            unanswered = row
        elif row.kind in MESSAGES or row.kind is NOTICE or (row.kind is ERROR and transcript.format == "pi"):
            unanswered = None  # in pi, only the user sends a prompt again after an error


def _same_prompt(transcript: Pi, first: Entry, second: Entry) -> bool:
    text = transcript.text(second)
    return text == transcript.text(first) and not _is_heartbeat(text)


def leaked_prompts(transcript: Pi, analysis: Analysis) -> Iterator[Fault]:
    by_id = analysis.graph.by_id
    runs = openclaw.internal_runs(transcript.path) if transcript.format == "openclaw" else []
    # An internal file begins as a copy of the visible one, so its own prompts are those under ids unknown here.
    related = [run for run in runs if run.session == transcript.session or not by_id.keys().isdisjoint(run.prompts)]
    internal = {text: run for run in related for id, text in run.prompts.items() if id not in by_id and text}
    for row in analysis.history.rows:
        if row.kind is PROMPT and (internal or row.id in transcript.marked) and not transcript.is_internal(row):
            run = internal.get(transcript.text(row))
            if row.id in transcript.marked or (run and row.id not in run.prompts):
                evidence = "repeats a prompt of an internal run" if run else "holds OpenClaw's internal context"
                yield Fault(
                    "internal-prompt-leak", "warning", row.line, f"this user row {evidence}", Fix(False, removes=[row])
                )
