"""The checks that are particular to Codex."""

from __future__ import annotations

from typing import Any

from ...lint.rule import Check
from . import copy_rules, request_rules, rollback_rules, row_rules, thread_rules, view_rules

CHECKS: list[Check[Any]] = [
    row_rules.missing_header,
    *row_rules.UNREADABLE_ROW_CHECKS,
    row_rules.invalid_utf8,
    row_rules.lone_surrogates,
    row_rules.invalid_records,
    thread_rules.broken_base,
    *thread_rules.CHOSEN_BRANCH_CHECKS,
    thread_rules.joined_threads,
    thread_rules.unknown_provider,
    view_rules.missing_ordinals,
    view_rules.repeated_ordinals,
    view_rules.stale_index,
    view_rules.stranded_rows,
    copy_rules.missing_items,
    copy_rules.unshown_messages,
    rollback_rules.broken_rewinds,
    request_rules.unpaired_calls,
    request_rules.refused_items,
    request_rules.refused_turns,
]
