"""What OpenClaw keeps beside its transcripts. A side file that is missing or corrupt is read as empty."""

from __future__ import annotations

import os
from typing import NamedTuple

from ...core.blocks import content_blocks, gist
from ...observations import observed
from ...storage.remembering import while_unchanged
from ...storage.side_files import names_in, side_document, side_records
from ...values import Record, dig, mapping, string
from .detect import INDEX, INTERNAL_RUNS
from .runs import Run, runs_in


class InternalRun(NamedTuple):
    id: str
    session: str
    prompts: dict[str, str]  # text by row id


@observed
def index_entry(path: str, session: str) -> tuple[str, Record]:
    """The session's key and entry in `sessions.json`."""
    index = os.path.join(os.path.dirname(os.path.abspath(path)), INDEX)
    by_id = _entries_by_id(index)
    return by_id.get(session) or by_id.get(os.path.splitext(os.path.basename(path))[0]) or ("", {})


@while_unchanged
def _entries_by_id(path: str) -> dict[str, tuple[str, Record]]:
    entries = mapping(side_document(path)).items()
    return {id: (key, entry) for key, entry in reversed(entries) if (id := string(dig(entry, "sessionId")))}


@observed
def evidence(path: str) -> list[str]:
    internal = [os.path.join(_internal_folder(path), f"{run.id}.jsonl") for run in internal_runs(path)]
    beside = [_trajectory(path), os.path.join(os.path.dirname(path), INDEX)]
    return [file for file in (*beside, *internal) if os.path.isfile(file)]


def _trajectory(path: str) -> str:
    return os.path.splitext(path)[0] + ".trajectory.jsonl"


def _internal_folder(path: str) -> str:
    return os.path.normpath(os.path.join(os.path.abspath(path), *[os.pardir] * 4, INTERNAL_RUNS))


def runs(path: str, session: str) -> list[Run]:
    return runs_in(side_records(_trajectory(path)), session)


def internal_runs(path: str) -> list[InternalRun]:
    folder = _internal_folder(path)
    return [_internal_run(os.path.join(folder, name)) for name in names_in(folder) if name.endswith(".jsonl")]


@while_unchanged
def _internal_run(path: str) -> InternalRun:
    session, prompts = "", {}
    for record in side_records(path):
        if record.get("type") == "session":
            session = string(record.get("id"))
        elif dig(record, "message", "role") == "user":
            prompts[string(record.get("id"))] = gist(content_blocks(dig(record, "message", "content"), "user", ()))
    return InternalRun(os.path.basename(path).removesuffix(".jsonl"), session, prompts)
