"""Which of the turns that OpenClaw attempted have no row in the transcript."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping

from ...core.entry import NOTICE, PROMPT, Entry
from ...core.session import Session
from ...values import moment
from ..pi.turn_rules import is_heartbeat
from . import side_files
from .runs import CUT_AT, RETRY_PREFIX, Run
from .session import ClawSession

_SLACK = 1.0  # seconds by which a row may trail the last event of its run
_NEARBY = 50  # prompts on either side of a run in which its text is looked for as a part


def prompt_texts(session: Session) -> dict[Entry, str]:
    """The text of each row that can start a turn. That includes notices, since an extension's message can."""
    return {row: session.text(row) for row in session.entries if row.kind in (PROMPT, NOTICE)}


def runs_without_a_row(session: ClawSession, texts: Mapping[Entry, str]) -> Iterator[Run]:
    """The runs whose prompt a user typed, and the transcript lacks."""
    return (run for run in _unmatched_runs(session, texts) if run.is_typed)


def _unmatched_runs(session: ClawSession, texts: Mapping[Entry, str]) -> Iterator[Run]:
    """A prompt's idempotency key may name its run. Otherwise the prompt is matched by its time or its text."""
    if not session.runs:
        return
    keys, run_ids = set(session.keys.values()), {run.id for run in session.runs}
    run_of = {id: key.removesuffix(":user") for id, key in session.keys.items()}
    accounted = {*run_of.values(), *(run.id for run in side_files.internal_runs(session.path))}
    unclaimed = [row for row in texts if run_of.get(row.id) not in run_ids]
    times = sorted(moment(row.time) or 0.0 for row in unclaimed if row.kind == PROMPT)
    dated = sorted((moment(row.time) or 0.0, text.strip()) for row, text in texts.items() if text.strip())
    known = {text for _, text in dated}
    began = previous_end = moment(session.header.get("timestamp")) or 0.0
    attempted = {run.id for run in session.runs if not run.queued_as}
    for run in session.runs:
        if run.queued_as:
            if run.queued_as not in keys and run.id not in attempted:
                yield run
            continue
        has_row = run.id in accounted or bisect_right(times, run.ended + _SLACK) > bisect_right(times, previous_end)
        previous_end = max(previous_end, run.ended)
        if has_row or run.ended < began or any(map(is_heartbeat, run.prompts)) or run.text.strip() in known:
            continue
        at = bisect_right(dated, (run.submitted, ""))
        nearby = dated[max(0, at - _NEARBY) : at + _NEARBY]
        if not any(_holds(prompt, text) for prompt in run.prompts for _, text in nearby):
            yield run


def _holds(submitted: str, text: str) -> bool:
    """Whether a submitted prompt, with its prefixes and perhaps cut short, is this row's text."""
    bare = RETRY_PREFIX.sub("", submitted).strip()
    return bool(re.search(rf"(?<!\w){re.escape(text)}(?!\w)", bare)) if text in bare else bare[: CUT_AT - 200] in text
