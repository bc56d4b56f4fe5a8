"""The checks that are particular to OpenClaw."""

from __future__ import annotations

from typing import Any

from ...lint.rule import Check
from ..pi import rules as pi_rules
from . import database_rules, import_rules, turn_rules

CHECKS: list[Check[Any]] = [
    *pi_rules.CHECKS,
    turn_rules.lost_turns,
    turn_rules.leaked_prompts,
    *database_rules.UNREADABLE_ROW_CHECKS,
    database_rules.missing_header,
    database_rules.stale_index,
    database_rules.null_parents,
    import_rules.dropped_by_import,
]
