"""User turns that OpenClaw lost, wrote twice, or took from an internal run."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

from ...analysis.loss import Analysis
from ...core.entry import ERROR, MESSAGES, NOTICE, PROMPT, REPLY, SUMMARY, UNREADABLE, Entry
from ...core.fix import Edit, Fix, Waiver
from ...lint.rule import Fault, Layer, Place, Rule, error_if
from ...storage import splice
from ...values import Record, dig, moment, new_id, timestamp
from ..pi.session import PiSession
from . import side_files
from .runs import CUT_AT, Run
from .session import ClawSession
from .turns import is_heartbeat, prompt_texts, runs_without_a_row

LOST_USER_TURN = Rule("lost-user-turn", Layer.CONTENT)
DUPLICATE_USER_TURN = Rule("duplicate-user-turn", Layer.CONTENT)
INTERNAL_PROMPT_LEAK = Rule("internal-prompt-leak", Layer.CONTENT)


def _texts(analysis: Analysis) -> dict[Entry, str]:
    return prompt_texts(analysis.session)


@LOST_USER_TURN.check(PiSession)
def no_prompt_at_all(session: PiSession, analysis: Analysis) -> Iterator[Fault]:
    if any(row.kind in (PROMPT, SUMMARY, UNREADABLE) for row in session.entries):
        return
    # An extension's message can start a turn as a prompt does.
    first = next((row for row in session.entries if row.kind in (REPLY, NOTICE)), None)
    if first and first.kind == REPLY:
        message = "there are replies but no prompt at all; this file cannot give the prompts back"
        yield Fault("warning", first.line, message)


@LOST_USER_TURN.check(ClawSession)
def lost_turns(session: ClawSession, analysis: Analysis) -> Iterator[Fault]:
    # A row that cannot be read may be the prompt.
    is_whole = not (session.stand_ins or (session.origin.in_database and session.bad_lines))
    if not (runs := list(runs_without_a_row(session, analysis.once(_texts))) if is_whole else []):
        yield from no_prompt_at_all(session, analysis)
        return
    chain = analysis.history.chain
    times = list(accumulate((moment(row.time) or 0 for row in chain), max))
    restored: dict[int, str] = {}  # the last prompt put back at each place, which a next one there follows
    for run in sorted(runs, key=lambda run: (bool(run.queued_as), run.submitted)):
        at = bisect_left(times, run.submitted)
        parent, child = chain[at - 1] if at else None, chain[at] if at < len(chain) else None
        line = near.line if (near := child or parent) else 1
        is_cut = not run.text or (len(run.prompts[0]) >= CUT_AT and not run.queued_as)
        if is_cut or side_files.INTERNAL_MARKER.search(run.text) or session.linear:
            yield Fault("warning", line, f"{_describe(run)}, and its text does not survive whole")
            continue
        id = new_id(run.text, timestamp(run.submitted))
        row = _prompt_row(run, id, restored.get(at, parent.id if parent else None))
        restored[at] = id
        fix = Fix(False, _insert(analysis, row, id, line, child), waivers=[Waiver.ADDS])
        message = f"{_describe(run)}; its text survives in the {run.source}"
        way_out = ["rescue", "--unsafe"] if session.origin.in_database else []
        # A gateway that is running may yet send what is in the queue.
        yield Fault(error_if(not run.queued_as), line, message, fix, way_out=way_out)


def _describe(run: Run) -> str:
    if run.queued_as:
        return f"a prompt was queued at {timestamp(run.submitted)} and not sent, nor will it be after a restart"
    return f"a turn was attempted at {timestamp(run.submitted)} but has no user row"


def _prompt_row(run: Run, id: str, parent: str | None) -> bytes:
    message = {
        "role": "user",
        "content": [{"type": "text", "text": run.text}],
        "timestamp": round(run.submitted * 1000),
    }
    if run.queued_as:
        message["idempotencyKey"] = run.queued_as
    row = {"type": "message", "id": id, "parentId": parent, "timestamp": timestamp(run.submitted), "message": message}
    return splice.encode(row)


def _insert(analysis: Analysis, row: bytes, id: str, line: int, child: Entry | None) -> list[Edit]:
    editor = analysis.editor
    if not child:
        return editor.append(line, "put the prompt back after it", row)
    return [
        *editor.set_field(child, (editor.parent_key(child),), id, "link to that prompt"),
        Edit.inserting(line, child.start, "put the prompt back before it", row + editor.newline),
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
        elif row.kind in MESSAGES or row.kind == NOTICE or (row.kind == ERROR and not isinstance(session, ClawSession)):
            unanswered = None  # in pi, only the user sends a prompt again after an error


def _same_prompt(session: PiSession, first: Entry, second: Entry) -> bool:
    text = session.text(second)
    return text == session.text(first) and not is_heartbeat(text)


@INTERNAL_PROMPT_LEAK.check(ClawSession)
def leaked_prompts(session: ClawSession, analysis: Analysis) -> Iterator[Fault]:
    by_id, texts = analysis.graph.by_id, analysis.once(_texts)
    runs = side_files.internal_runs(session.path)
    # An internal file begins as a copy of the visible one, so its own prompts are those under ids unknown here.
    related = [run for run in runs if run.session == session.id or not by_id.keys().isdisjoint(run.prompts)]
    internal = {text: run for run in related for id, text in run.prompts.items() if id not in by_id and text}
    for row in analysis.history.rows:
        if row.kind == PROMPT:
            text = texts[row] if row in texts else session.text(row)  # a row with a reused id is a copy
            run = internal.get(text)
            is_leak = side_files.INTERNAL_MARKER.search(text) or (run and row.id not in run.prompts)
            if is_leak and not _says_it_is_internal(session.record(row)):
                evidence = "repeats a prompt of an internal run" if run else "holds OpenClaw's internal context"
                yield Fault("warning", row.line, f"this user row {evidence}", Fix(False, removes=[row]))


def _says_it_is_internal(prompt: Record) -> bool:
    return dig(prompt, "message", "provenance", "kind") in ("inter_session", "internal_system")
