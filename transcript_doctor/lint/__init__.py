"""The checks, by layer. Repair mends the earliest faulty layer first, since later ones may only be its echo."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from ..agents.claude_code import ClaudeCode
from ..agents.claude_code import content_rules as content
from ..agents.codex import Codex
from ..agents.openclaw import turn_rules as turns
from ..agents.pi import Pi
from ..agents.tunacode import TunaCode
from ..analysis.loss import Analysis
from ..core.entry import Fault
from ..core.session import Transcript
from . import agents, lines, links, records, tips

Check = Callable[[Any, Analysis], Iterator[Fault]]

# Each check, after the kind of transcript that it takes.
LAYERS: dict[str, list[tuple[type[Transcript], Check]]] = {
    "bytes": [
        (Transcript, lines.unreadable_lines),
        (Transcript, lines.bad_unicode),
        (Pi, agents.pi_header),
        (Pi, agents.missing_final_newline),
        (Codex, agents.codex_header),
        (TunaCode, agents.torn_document),
    ],
    "records": [
        (Transcript, records.invalid_records),
        (Transcript, records.missing_ids),
        (Transcript, records.repeated_ids),
        (Transcript, records.empty_with_tokens),
        (Codex, agents.ordinals),
        (TunaCode, agents.missing_replies),
    ],
    "graph": [
        (ClaudeCode, agents.reformatted_lines),
        (ClaudeCode, agents.missing_preserved_rows),
        (Pi, agents.missing_first_kept_row),
        (Transcript, links.broken_links),
        (Transcript, links.skipped_parents),
        (Transcript, links.stray_results),
        (ClaudeCode, agents.large_file_limits),
        (Transcript, tips.wrong_tips),
    ],
    "content": [
        (ClaudeCode, content.refused_blocks),
        (ClaudeCode, content.split_server_calls),
        (ClaudeCode, content.repeated_calls),
        (Transcript, content.unpaired_calls),
        (TunaCode, agents.trailing_call),
        (Pi, turns.lost_turns),
        (Pi, turns.duplicate_turns),
        (Pi, turns.leaked_prompts),
    ],
}
