"""Tell the kinds of Qwen Code's rows apart."""

from __future__ import annotations

from ...values import Record

TYPES = ("user", "assistant", "tool_result", "system")


def is_typed_by_user(record: Record) -> bool:
    """Whether a user row is a typed prompt, and not a notification or a scheduled prompt."""
    return record.get("subtype") in (None, "mid_turn_user_message")
