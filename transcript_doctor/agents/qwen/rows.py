"""What tells one of Qwen Code's rows from another."""

from __future__ import annotations

from ...values import Record

TYPES = ("user", "assistant", "tool_result", "system")


def is_typed_by_user(record: Record) -> bool:
    """Other rows in the user's voice are notifications and scheduled prompts."""
    return record.get("subtype") in (None, "mid_turn_user_message")
