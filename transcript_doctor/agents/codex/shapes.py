"""Rows that are JSON, but not in a shape that Codex reads. Codex skips them with no warning."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...core.blocks import as_json
from ...values import JsonPath, Record, array, dig


class WrongField(NamedTuple):
    path: JsonPath  # in the item
    problem: str
    mended: object = None  # the same content in the right shape; None if the right shape is not obvious


def wrong_fields(item: Record) -> Iterator[WrongField]:
    type_ = item.get("type")
    if type_ == "message":
        yield from _in_message(item)
    elif type_ == "reasoning" and not isinstance(summary := item.get("summary"), list):
        yield WrongField(("summary",), "`summary` is not a list", [] if summary is None else None)
    elif type_ == "function_call" and not isinstance(arguments := item.get("arguments"), str):
        yield WrongField(("arguments",), "`arguments` is not a string", as_json({} if arguments is None else arguments))


def _in_message(item: Record) -> Iterator[WrongField]:
    content, text_type = item.get("content"), "output_text" if item.get("role") == "assistant" else "input_text"
    if not isinstance(content, list):
        parts = [{"type": text_type, "text": content}] if isinstance(content, str) else None
        yield WrongField(("content",), "`content` is not a list", parts)
    for at, part in enumerate(array(content)):
        if dig(part, "type") == "text":
            yield WrongField(("content", at, "type"), f"a part has the type `text`, not `{text_type}`", text_type)


def problem_in_compaction(payload: Record) -> str:
    """Why Codex ignores the compaction; empty if it does not."""
    items, metadata = payload.get("replacement_history"), payload.get("replacement_history_metadata")
    if items is None:
        return ""
    if not isinstance(items, list) or not all(isinstance(item, dict) and not any(wrong_fields(item)) for item in items):
        return "`replacement_history` is not a list of valid items"
    if isinstance(metadata, list) and len(metadata) != len(items):
        return "`replacement_history` and its metadata differ in length"
    return ""
