"""Seeded transcripts: healthy ones with real line sizes, shapes that are hard on a graph walk, and a huge rollout."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any
from uuid import UUID

import orjson

Row = dict[str, Any]

_SAMPLE = 'the cart total is wrong def return self import for in if else "quoted" {braces} path/to/file.py\n'
_WORDS = _SAMPLE.split(" ")
_ACCENTED = [*_WORDS, "café", "会话", "→", "🙂"]


class Writer:
    """Rows with the fields that the client writes."""

    def __init__(self, seed: int, version: str) -> None:
        self.random, self.version = Random(seed), version
        self.session = self.new_id()
        self.tip: str | None = None
        self.clock = datetime(2026, 3, 22, tzinfo=UTC)
        self._prose = [" ".join(self.random.choices(words, k=4000)) for words in (_WORDS, _ACCENTED)]

    def new_id(self) -> str:
        return str(UUID(int=self.random.getrandbits(128), version=4))

    def text(self, median: float, spread: float) -> str:
        prose = self._prose[self.random.random() < 0.15]
        length = min(500_000, 1 + int(median * self.random.lognormvariate(0, spread)))
        return (prose * (length // len(prose) + 1))[:length]

    def row(self, type: str, parent: str | None = None, **fields: Any) -> Row:
        self.clock += timedelta(seconds=7)
        row = {"parentUuid": parent or self.tip, "isSidechain": False, "type": type, **fields}
        self.tip = self.new_id()
        time = f"{self.clock:%Y-%m-%dT%H:%M:%S}.000Z"
        context = {"userType": "external", "cwd": "/home/dev/shop", "sessionId": self.session, "gitBranch": "main"}
        return row | {"uuid": self.tip, "timestamp": time, **context, "version": self.version}

    def prompt(self, text: str, parent: str | None = None) -> Row:
        return self.row("user", parent, message={"role": "user", "content": text})

    def reply(self, id: str, block: Row) -> Row:
        usage = {"input_tokens": 3, "cache_creation_input_tokens": 310, "cache_read_input_tokens": 48_000}
        usage_details = {
            "output_tokens": 120,
            "service_tier": "standard",
            "cache_creation": {"ephemeral_5m_input_tokens": 0},
        }
        message = {"id": id, "type": "message", "role": "assistant", "model": "claude-sonnet-4-6", "content": [block]}
        return self.row(
            "assistant", message=message | {"stop_reason": None, "usage": usage | usage_details}, requestId=id
        )

    def answer(self, text: str) -> Row:
        return self.reply(f"msg_{self.new_id()}", {"type": "text", "text": text})

    def progress(self) -> Row:
        data = {"type": "hook_progress", "hookEvent": "PostToolUse", "hookName": "PostToolUse:Bash", "command": "lint"}
        return self.row("progress", data=data, toolUseID=self.new_id())

    def tool_use(self) -> Iterator[Row]:
        id, chance = f"msg_{self.new_id()}", self.random.random
        if chance() < 0.4:
            yield self.reply(id, {"type": "thinking", "thinking": self.text(300, 1), "signature": "c2ln" * 80})
        if chance() < 0.4:
            yield self.reply(id, {"type": "text", "text": self.text(150, 1)})
        calls = {}
        for _ in range(3 if chance() < 0.1 else 1):
            call = f"toolu_{self.new_id()}"
            yield self.reply(
                id, {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": self.text(150, 1.3)}}
            )
            calls[call] = self.tip
        if self.version < "2.1.85" and chance() < 0.5:
            yield self.progress()
        for call, parent in calls.items():
            output = self.text(900, 1.8)
            message = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call, "content": output}]}
            yield self.row("user", parent, message=message, toolUseResult={"stdout": output, "stderr": ""})

    def turn(self) -> Iterator[Row]:
        yield self.prompt(self.text(120, 1))
        for _ in range(self.random.randint(0, 8)):
            yield from self.tool_use()
        yield self.answer(self.text(400, 1))
        yield self.row("system", subtype="turn_duration", durationMs=9000)
        yield {"type": "last-prompt", "leafUuid": self.tip, "sessionId": self.session}


def lines(rows: Iterable[Row]) -> Iterator[bytes]:
    return (orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)


def healthy(path: Path, size: int, seed: int = 0, broken: bool = False) -> None:
    """Written as 2.1.81, so that every modelled release applies. `broken` adds a progress tip."""
    writer = Writer(seed, "2.1.81")
    with path.open("wb") as file:
        file.writelines(lines([first := writer.prompt("Fix the checkout flow"), writer.answer("Which step fails?")]))
        while file.tell() < size:
            tip, turn = writer.tip, b"".join(lines(writer.turn()))
            if file.tell() + len(turn) <= size + max(size // 20, 3000):  # the shortest turns always fit
                file.write(turn)
            else:  # too long for a small file
                writer.tip = tip
        if broken:
            writer.tip = first["uuid"]
            file.writelines(lines([writer.progress()]))


def compacted_rollout(folder: Path, compactions: int, picture_size: int = 4_000_000) -> Path:
    """A Codex rollout in which every compaction repeats the picture of the first prompt."""
    writer, time = Writer(0, "0.177.3"), "2026-03-22T10:00:00.000Z"
    picture = b64encode(b"\x89PNG\r\n\x1a\n" + writer.random.randbytes(picture_size * 3 // 4)).decode()

    def message(role: str, text: str, *more: Row) -> Row:
        part = {"type": "input_text" if role == "user" else "output_text", "text": text}
        return {"type": "message", "role": role, "content": [part, *more]}

    def payloads() -> Iterator[tuple[str, Row]]:
        facts = {"id": writer.session, "timestamp": time, "cwd": "/home/dev/shop", "originator": "codex_cli_rs"}
        yield "session_meta", facts | {"cli_version": writer.version, "source": "cli", "model_provider": "openai"}
        prompts = [message("user", "Look", {"type": "input_image", "image_url": f"data:image/png;base64,{picture}"})]
        for number in range(compactions + 1):
            reply = writer.text(400, 1)
            yield "response_item", prompts[-1]
            yield "event_msg", {"type": "user_message", "message": prompts[-1]["content"][0]["text"]}
            yield "response_item", message("assistant", reply)
            yield "event_msg", {"type": "agent_message", "message": reply}
            if number < compactions:
                summary = {"type": "compaction", "encrypted_content": writer.new_id() * 100}
                yield "compacted", {"message": "", "replacement_history": [*prompts, summary]}
                prompts.append(message("user", f"Step {number}: {writer.text(120, 1)}"))

    path = folder / f"rollout-2026-03-22T10-00-00-{writer.session}.jsonl"
    with path.open("wb") as file:
        file.writelines(lines({"timestamp": time, "type": type_, "payload": body} for type_, body in payloads()))
    return path


def _chain(writer: Writer) -> Iterator[Row]:
    while True:
        yield writer.prompt("Go on")
        yield writer.answer("Done")


def _siblings(writer: Writer) -> Iterator[Row]:
    yield writer.prompt("Begin")
    yield (fork := writer.answer("Ready"))
    while True:
        yield writer.prompt("Try this", fork["uuid"])


def _dangling(writer: Writer) -> Iterator[Row]:
    while True:
        yield writer.prompt("Go on", writer.new_id())
        yield writer.answer("Done")


def _progress(writer: Writer) -> Iterator[Row]:
    for row in _chain(writer):
        yield row
        yield from (writer.progress() for _ in range(99))


def _repeats(writer: Writer) -> Iterator[Row]:
    chain = _chain(writer)
    while True:
        rows = list(islice(chain, 32))
        yield from rows + rows * 2 + rows[:4]


# Each shape, and its number of rows.
SHAPES: dict[str, tuple[Callable[[Writer], Iterator[Row]], int]] = {
    "a million-row chain": (_chain, 1_000_000),
    "100,000 siblings": (_siblings, 100_000),
    "50,000 dangling parents": (_dangling, 100_000),
    "99% progress rows": (_progress, 200_000),
    "68% repeated rows": (_repeats, 200_000),
}


def shape(path: Path, rows: Callable[[Writer], Iterator[Row]], number: int) -> None:
    with path.open("wb") as file:
        file.writelines(lines(islice(rows(Writer(0, "2.1.81")), number)))
