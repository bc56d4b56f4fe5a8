"""Codex's rows as a rescue writes or changes them: plain messages, and marks in the place of blocks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...adapter.rescue import Draft, NewSession
from ...adapter.shrinking import ShrinksRecords
from ...adapter.writer import PlainMessage, WritesPlainText
from ...core.blocks import Block
from ...core.entry import PROMPT
from ...values import Record, timestamp
from .header import REQUIRED
from .items import item_in, kind_of
from .rescue import placed
from .session import CodexSession

_LISTED_SOURCES = ("cli", "vscode")  # the picker leaves out the threads of `codex exec` and of subagents


class CodexWriter(WritesPlainText[CodexSession], ShrinksRecords):
    text_type = "input_text"

    def plain_session(self, draft: Draft[CodexSession], messages: Iterable[PlainMessage]) -> NewSession:
        old = draft.session.facts
        facts = {key: old[key] for key in (*REQUIRED, "history_mode") if key in old}
        facts["source"] = old["source"] if old.get("source") in _LISTED_SOURCES else "cli"
        facts |= {"model_provider": draft.session.provider} if draft.session.provider else {}
        return placed(draft, facts, _records(draft, messages))

    def is_taken_for_a_prompt(self, text: str) -> bool:
        return kind_of({"type": "message", "role": "user", "content": text}) == PROMPT

    def is_replaceable(self, record: Record, block: Block) -> bool:
        """An encrypted summary, or an output without content, is a whole item and no part of one."""
        is_reply_media = block.kind == "media" and block.role == "assistant"
        return block.path != item_in(record)[1] and not is_reply_media


def _records(draft: Draft[CodexSession], messages: Iterable[PlainMessage]) -> Iterator[Record]:
    """Each message is written twice: as an item for the model, and as an event for the history view."""
    turn = time = ""
    for message in messages:
        if message.role == "user":
            if turn:
                yield _event(time, {"type": "task_complete", "turn_id": turn})
            turn = message.id
            yield _event(timestamp(message.time), {"type": "task_started", "turn_id": turn})
        time = timestamp(message.time)
        part = {"type": "input_text" if message.role == "user" else "output_text", "text": message.text}
        item = {"type": "message", "role": message.role, "content": [part]}
        yield {"timestamp": time, "type": "response_item", "payload": item}
        yield _event(time, _shown(message, draft.id, turn) if draft.session.is_paginated else _shown_of_old(message))
    yield _event(time, {"type": "task_complete", "turn_id": turn})


def _event(time: str, payload: Record) -> Record:
    return {"timestamp": time, "type": "event_msg", "payload": payload}


def _shown(message: PlainMessage, thread: str, turn: str) -> Record:
    type_, part_type = ("UserMessage", "text") if message.role == "user" else ("AgentMessage", "Text")
    item = {"type": type_, "id": message.id, "content": [{"type": part_type, "text": message.text}]}
    event = {"type": "item_completed", "thread_id": thread, "turn_id": turn, "item": item}
    return event | {"completed_at_ms": round(message.time * 1000)}


def _shown_of_old(message: PlainMessage) -> Record:
    return {"type": "user_message" if message.role == "user" else "agent_message", "message": message.text}
