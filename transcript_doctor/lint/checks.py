"""The checks that serve every agent. An agent lists its own in its `rules.py`."""

from __future__ import annotations

from typing import Any

from . import accounting, branches, files, lines, links, records, separators, stranded, tips
from .request import checks as request_checks
from .rule import Check

CHECKS: list[Check[Any]] = [
    *lines.UNREADABLE_LINE_CHECKS,
    lines.unchecked_lines,
    lines.invalid_utf8,
    lines.lone_surrogates,
    stranded.stranded_lines,
    files.other_encoding,
    files.wiped_file,
    files.byte_order_mark,
    files.empty_with_tokens,
    separators.line_separators,
    records.invalid_records,
    records.missing_ids,
    records.repeated_ids,
    records.reused_ids,
    *links.BROKEN_LINK_CHECKS,
    links.skipped_parents,
    links.stray_results,
    *tips.WRONG_TIP_CHECKS,
    branches.two_writers,
    *request_checks.CHECKS,
    accounting.prompts_left_out,
]
