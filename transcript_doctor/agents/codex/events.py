"""Rewrite old-style events as those from which Codex builds the history view of a paginated rollout."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from ...values import Record, moment, new_id, string
from .copies import OLD_STYLE_EVENTS, text_of


def with_events_converted(
    rows: Iterable[tuple[int, Record]], offsets: Collection[int], thread: str
) -> Iterator[Record]:
    """The records of `rows`, with the event at each of these offsets converted.

    The view shows an item only inside a turn, so a turn is started for a prompt that has none.
    """
    turn, is_made_up = "", False
    for start, record in rows:
        event = record["payload"]
        if start in offsets:
            is_prompt = OLD_STYLE_EVENTS[event["type"]] == "user"
            if not turn or (is_made_up and is_prompt):
                turn, is_made_up = new_id(thread, "turn", start), True
                yield record | {"payload": {"type": "task_started", "turn_id": turn}}
            time = int(1000 * (moment(record.get("timestamp")) or 0))
            item = _item(new_id(thread, "item", start), is_prompt, event)
            shown = {"type": "item_completed", "thread_id": thread, "turn_id": turn, "item": item}
            record = record | {"payload": shown | {"completed_at_ms": time}}
        elif event.get("type") == "task_started":
            turn, is_made_up = string(event.get("turn_id")), False
        elif event.get("type") in ("task_complete", "turn_aborted"):
            turn = ""
        yield record


def _item(id: str, is_prompt: bool, event: Record) -> Record:
    if is_prompt:
        return {"type": "UserMessage", "id": id, "content": [{"type": "text", "text": text_of(event)}]}
    return {"type": "AgentMessage", "id": id, "content": [{"type": "Text", "text": text_of(event)}]}
