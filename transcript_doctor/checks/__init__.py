"""The checks, by layer. Repair mends the earliest faulty layer first, since later ones may only be its echo."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ..loss import Analysis
from ..model import Fault
from . import agents, content, lines, links, records, tips, turns

Check = Callable[[Analysis], Iterator[Fault]]

LAYERS: dict[str, list[Check]] = {
    "bytes": [
        lines.unreadable_lines,
        lines.unchecked_lines,
        lines.bad_unicode,
        agents.missing_header,
        agents.missing_final_newline,
        agents.session_document,
    ],
    "records": [
        records.invalid_records,
        records.missing_ids,
        records.repeated_ids,
        records.empty_with_tokens,
        agents.ordinals,
    ],
    "graph": [
        agents.reformatted_lines,
        agents.missing_kept_rows,
        links.broken_links,
        links.skipped_parents,
        links.stray_results,
        links.large_file_limits,
        tips.wrong_tips,
    ],
    "content": [
        content.refused_blocks,
        content.split_server_calls,
        content.tool_pairs,
        agents.trailing_call,
        turns.lost_turns,
        turns.duplicate_turns,
        turns.leaked_prompts,
    ],
}
