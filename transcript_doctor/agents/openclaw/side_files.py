"""What OpenClaw keeps beside its transcripts. A side file that is missing or corrupt costs only its evidence."""

from __future__ import annotations

import os
import re
from functools import lru_cache
from typing import NamedTuple

from ...core.blocks import content_blocks, gist
from ...storage.side_files import side_document, side_records
from ...values import Record, dig, moment, string

INTERNAL_RUNS = "internal-agent-runs"
INTERNAL_MARKER = re.compile(r"^[ \t]*<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>[ \t\r]*$", re.MULTILINE)


class Run(NamedTuple):
    """An attempt at one user turn, from the trajectory."""

    id: str
    prompts: list[str]  # as submitted, with any retry or queue prefix
    submitted: float
    ended: float


class InternalRun(NamedTuple):
    id: str
    session: str
    prompts: dict[str, str]  # text by row id


def is_home_of(path: str) -> bool:
    """Whether the file lies where OpenClaw keeps transcripts."""
    parts = os.path.abspath(path).split(os.sep)
    if parts[-4:-1:2] == ["agents", "sessions"] or parts[-2] == INTERNAL_RUNS:
        return True
    stem = path.removesuffix(".jsonl").removesuffix(".trajectory")
    neighbours = (f"{stem}.trajectory.jsonl", f"{path}.lock", os.path.join(os.path.dirname(path), "sessions.json"))
    return any(map(os.path.exists, neighbours))


def counters(path: str, session: str) -> Record:
    """The session's entry in `sessions.json`."""
    index = side_document(os.path.join(os.path.dirname(path), "sessions.json"))
    ids = (session, os.path.splitext(os.path.basename(path))[0])
    entries = index.values() if isinstance(index, dict) else ()
    return next((entry for entry in entries if (id := dig(entry, "sessionId")) and id in ids), {})


def runs(path: str, session: str) -> list[Run]:
    """The runs that submitted a prompt or ran out of models, in order."""
    events: dict[str, list[tuple[float, str, str]]] = {}
    for record in side_records(_trajectory(path)):
        seconds, data = moment(record.get("ts")), record.get("data")
        if seconds is not None and record.get("sessionId", session) == session and string(record.get("runId")):
            exhausted = dig(data, "fallbackStepFinalOutcome") == "chain_exhausted"
            type_ = "exhausted" if exhausted else string(record.get("type"))
            prompt = string(dig(data, "prompt")) if type_ == "prompt.submitted" else ""
            events.setdefault(record["runId"], []).append((seconds, type_, prompt))
    found = []
    for id, steps in events.items():
        if telling := [seconds for seconds, type_, _ in steps if type_ in ("exhausted", "prompt.submitted")]:
            found.append(Run(id, [prompt for *_, prompt in steps if prompt], min(telling), max(steps)[0]))
    return sorted(found, key=lambda run: run.ended)


def internal_runs(path: str) -> list[InternalRun]:
    folder = os.path.normpath(os.path.join(os.path.abspath(path), *[os.pardir] * 4, INTERNAL_RUNS))
    try:
        files = sorted(
            (file.path, file.stat().st_mtime_ns) for file in os.scandir(folder) if file.name.endswith(".jsonl")
        )
    except OSError:
        return []
    return [_internal_run(*file) for file in files]


@lru_cache(maxsize=4096)
def _internal_run(path: str, _modified: int) -> InternalRun:
    session, prompts = "", {}
    for record in side_records(path):
        if record.get("type") == "session":
            session = string(record.get("id"))
        elif dig(record, "message", "role") == "user":
            prompts[string(record.get("id"))] = gist(content_blocks(dig(record, "message", "content"), "user", ()))
    return InternalRun(os.path.basename(path).removesuffix(".jsonl"), session, prompts)


def _trajectory(path: str) -> str:
    return os.path.splitext(path)[0] + ".trajectory.jsonl"
