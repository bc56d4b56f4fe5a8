"""From a chain of rows to the rows that Claude Code sends to the model."""

from __future__ import annotations

from collections.abc import Iterable

from ...model import NOTICE, REPLY, RESULT, SENT, THINKING, Entry


def companions(chain: list[Entry], spare: Iterable[Entry], by_call: bool) -> list[Entry]:
    """The `spare` rows that belong with the chain: more of its replies, and the results of their calls.

    Parallel calls fork the graph, so these are off the chain in healthy files too.
    """
    spare = list(spare)
    if not spare:
        return []
    replies = {row.reply for row in chain} - {None}
    parts = [row for row in spare if row.reply in replies]
    callers = [row for row in chain + parts if row.kind is REPLY or row.kind is NOTICE]
    caller_ids = {row.id for row in callers}
    results = [row for row in spare if row.kind is RESULT]
    found = [row for row in results if row.parent in caller_ids]
    if by_call and len(found) < len(results):
        open_calls = {tool for row in callers for tool in row.tools}
        open_calls.difference_update(tool for row in chain + found if row.kind is RESULT for tool in row.tools)
        found += {row.tools[0]: row for row in results if row.tools[0] in open_calls}.values()
    return parts + found


def sent(chain: list[Entry], extra: list[Entry]) -> list[Entry]:
    """The chain with its companions in place, less what the client drops because the API would refuse it."""
    rows = [row for row in (_merge(chain, extra) if extra else chain) if row.kind in SENT]
    calls = {tool for row in rows if row.kind is REPLY for tool in row.tools}
    answers = {tool for row in rows if row.kind is RESULT for tool in row.tools}
    if unpaired := calls ^ answers:
        rows = [row for row in rows if not (row.tools and unpaired.issuperset(row.tools))]
    if thoughts := [row for row in rows if row.flags & THINKING]:
        spoken = {row.reply for row in rows if not row.flags & THINKING} - {None}
        if orphans := {row for row in thoughts if row.reply not in spoken}:
            rows = [row for row in rows if row not in orphans]
    return rows


def _merge(chain: list[Entry], extra: list[Entry]) -> list[Entry]:
    """Put each companion after the last row of its reply on the chain."""
    last_part = {row.reply: row for row in chain}
    caller = {tool: row for row in chain + extra if row.kind is REPLY for tool in row.tools}
    after: dict[Entry, list[Entry]] = {}
    for row in extra:
        part = caller.get(row.tools[0], row) if row.kind is RESULT else row
        after.setdefault(last_part[part.reply] if part.reply in last_part and part.reply else part, []).append(row)
    merged = []
    for row in chain:
        merged.append(row)
        if row in after:
            merged += after[row]
    return merged
