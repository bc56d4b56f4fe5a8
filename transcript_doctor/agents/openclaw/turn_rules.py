"""User turns that OpenClaw lost, or took from an internal run."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

from ...analysis.loss import Analysis
from ...core.entry import PROMPT, Entry
from ...core.fix import Edit, Fix, Waiver
from ...lint.rule import Fault, Layer, Rule, error_if
from ...storage import splice
from ...values import Record, dig, moment, new_id, timestamp
from ..pi.turn_rules import LOST_USER_TURN, no_prompt_at_all
from . import side_files
from .detect import INTERNAL_MARKER
from .runs import CUT_AT, Run
from .session import ClawSession
from .turns import prompt_texts, runs_without_a_row

INTERNAL_PROMPT_LEAK = Rule("internal-prompt-leak", Layer.CONTENT)


def _texts(analysis: Analysis) -> dict[Entry, str]:
    return prompt_texts(analysis.session)


@LOST_USER_TURN.check(ClawSession)
def lost_turns(session: ClawSession, analysis: Analysis) -> Iterator[Fault]:
    # A row that cannot be read may be the prompt.
    is_whole = not (session.stand_ins or (session.origin.in_database and session.bad_lines))
    if not (runs := list(runs_without_a_row(session, analysis.once(_texts))) if is_whole else []):
        # Replies need no prompt in a session whose runs no user started.
        if not session.runs or any(run.is_typed for run in session.runs):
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
        if is_cut or INTERNAL_MARKER.search(run.text) or session.linear:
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
            is_leak = INTERNAL_MARKER.search(text) or (run and row.id not in run.prompts)
            if is_leak and not _says_it_is_internal(session.record(row)):
                evidence = "repeats a prompt of an internal run" if run else "holds OpenClaw's internal context"
                yield Fault("warning", row.line, f"this user row {evidence}", Fix(False, removes=[row]))


def _says_it_is_internal(prompt: Record) -> bool:
    return dig(prompt, "message", "provenance", "kind") in ("inter_session", "internal_system")
