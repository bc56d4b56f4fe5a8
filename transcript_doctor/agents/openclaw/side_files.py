"""What OpenClaw keeps beside its transcripts. A side file that is missing or corrupt costs only its evidence."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from ...core.entry import DoctorError, Record, moment
from ...core.session import dig, string, text_of
from ...storage.lines import read_rows
from ...storage.source import open_source

INTERNAL_RUNS = "internal-agent-runs"
INTERNAL_MARKER = re.compile(r"^[ \t]*<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>[ \t\r]*$", re.MULTILINE)

_SIDE_FILE = re.compile(r"\.(?:trajectory|checkpoint\..*|corrupt-.*)\.jsonl$|\.jsonl\.(?:reset|deleted|bak)\b")
_MAX_SIDE_FILE = 256 << 20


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


def is_side_file(path: str) -> bool:
    folder, name = os.path.split(path)
    return bool(_SIDE_FILE.search(name)) or os.path.basename(folder or os.getcwd()) == INTERNAL_RUNS


def is_home_of(path: str) -> bool:
    """Whether the file lies where OpenClaw keeps transcripts."""
    parts = os.path.abspath(path).split(os.sep)
    if parts[-4:-1:2] == ["agents", "sessions"]:
        return True
    return os.path.exists(_trajectory(path)) or os.path.exists(os.path.join(os.path.dirname(path), "sessions.json"))


def wrote(record: Record) -> bool:
    """Whether the row bears a mark that pi itself does not leave."""
    message = record.get("message")
    if isinstance(message, dict) and (
        "idempotencyKey" in message or "__openclaw" in message or is_bookkeeping(message)
    ):
        return True
    custom = string(record.get("customType"))
    has_uuid = len(string(record.get("id"))) == 36
    return (
        has_uuid
        or record.get("type") == "leaf"
        or "appendMode" in record
        or custom.startswith(("openclaw", "model-snapshot"))
    )


def is_bookkeeping(reply: Record) -> bool:
    return reply.get("provider") == "openclaw" and reply.get("model") in ("delivery-mirror", "gateway-injected")


def counters(path: str, session: str) -> Record:
    """The session's entry in `sessions.json`."""
    index = _document(os.path.join(os.path.dirname(path), "sessions.json"))
    ids = (session, os.path.splitext(os.path.basename(path))[0])
    entries = index.values() if isinstance(index, dict) else ()
    return next((entry for entry in entries if (id := dig(entry, "sessionId")) and id in ids), {})


def runs(path: str, session: str) -> list[Run]:
    """The runs that submitted a prompt or ran out of models, in order."""
    events: dict[str, list[tuple[float, str, str]]] = {}
    for record in _records(_trajectory(path)):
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
    for record in _records(path):
        if record.get("type") == "session":
            session = string(record.get("id"))
        elif dig(record, "message", "role") == "user":
            prompts[string(record.get("id"))] = text_of(dig(record, "message", "content"))
    return InternalRun(os.path.basename(path).removesuffix(".jsonl"), session, prompts)


def lock_holder(path: str) -> str:
    """OpenClaw takes over a foreign lock at once, so the only protection is to stay away while its process lives."""
    for name in {path, os.path.realpath(path)}:
        pid = dig(_document(name + ".lock"), "pid")
        if type(pid) is int and 0 < pid < 1 << 31 and _is_alive(pid):
            return f"process {pid} holds its lock; stop the OpenClaw gateway first"
    return ""


def _is_alive(pid: int) -> bool:
    if os.name == "nt":  # where signal 0 is Ctrl-C
        return True
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def _trajectory(path: str) -> str:
    return os.path.splitext(path)[0] + ".trajectory.jsonl"


def _document(path: str) -> Any:
    with suppress(OSError, DoctorError, ValueError), open_source(path) as source:
        return orjson.loads(source.read(0, _MAX_SIDE_FILE).decode("utf-8-sig"))
    return None


def _records(path: str) -> Iterator[Record]:
    with suppress(OSError, DoctorError), open_source(path) as source:
        for *_, record, _ in read_rows(source, [], lambda record: "type" in record, _MAX_SIDE_FILE):
            yield record
