"""Faults in the structure of a file that only Claude Code has."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...analysis.loss import Analysis
from ...core.entry import PROGRESS, Entry
from ...core.fix import Edit, Fix
from ...lint.links import SKIPPED_PARENT, skipped_parents
from ...lint.rule import Check, Fault, Layer, Rule
from ...storage import splice
from ...words import count, cut_off
from . import compaction_rules, content_rules, symptom_rules
from .flags import EPHEMERAL, REFORMATTED
from .session import ClaudeSession

REFORMATTED_LINE = Rule("reformatted-line", Layer.GRAPH)
LARGE_FILE_LIMIT = Rule("large-file-limit", Layer.GRAPH)


@SKIPPED_PARENT.check(ClaudeSession)
def skipped_parents_and_tails(session: ClaudeSession, analysis: Analysis) -> Iterator[Fault]:
    """The general check, extended to the progress rows after the last message, where the oldest releases start."""
    yield from skipped_parents(session, analysis)
    costs: dict[Entry, int] = {}
    for resumed, lost in analysis.by_links if analysis.lost_by_links else ():
        tail = [row for row in resumed.skipped if row not in analysis.chain_index and not row.flags & EPHEMERAL]
        if lost and tail and tail[0].kind == PROGRESS and _fork(analysis, tail[0]) == analysis.history.chain[-1]:
            costs[tail[0]] = max(costs.get(tail[0], 0), len(lost))
    for row, cost in costs.items():
        message = f"this progress row hangs off a bookkeeping row that resume does not load; {cut_off(cost)}"
        yield Fault("error", row.line, message, Fix(True, analysis.editor.relink(row, analysis.history.chain[-1])))


def _fork(analysis: Analysis, row: Entry) -> Entry | None:
    """The row of the conversation that this one hangs from."""
    return next((above for above in analysis.graph.threaded.chain(row).rows() if above in analysis.chain_index), None)


@REFORMATTED_LINE.check(ClaudeSession)
def reformatted_lines(session: ClaudeSession, analysis: Analysis) -> Iterator[Fault]:
    if not session.has_reformatted:
        return
    if misled := [loss for loss in analysis.by_links if loss.resumed.misread and loss.lost]:
        note = "put `parentUuid` first and take out the spaces"
        edits = [Edit.of(row, note, _as_the_client_writes) for row in analysis.graph.rows if row.flags & REFORMATTED]
        message = (
            f"in a file over 5 MiB, {analysis.label(misled)} follows only lines that begin as it writes them, "
            f"and this one does not; {cut_off(len(misled[0].lost))}"
        )
        yield Fault("error", edits[0].line if edits else 1, message, Fix(True, edits) if edits else None)


def _as_the_client_writes(raw: bytes) -> bytes:
    """The line in the form that the shortcut for large files expects."""
    parent = splice.locate(raw, ("parentUuid",))
    opening = b'{"parentUuid":' + (raw[parent.value_start : parent.end] if parent else b"null") + b","
    return opening + splice.without_spaces(splice.remove(raw, (), {"parentUuid"}))[1:] + raw[len(raw.rstrip()) :]


@LARGE_FILE_LIMIT.check(ClaudeSession)
def large_file_limits(session: ClaudeSession, analysis: Analysis) -> Iterator[Fault]:
    if limited := [loss for loss in analysis.by_links if loss.resumed.left_out and not loss.lost]:
        rows = limited[0].resumed.left_out
        message = (
            f"in a file over 5 MiB, {analysis.label(limited)} leaves out {count(len(rows), 'row')} of parallel "
            "tool calls; the file is sound and newer releases load them"
        )
        yield Fault("warning", rows[0].line, message)


CHECKS: list[Check[Any]] = [
    compaction_rules.missing_kept_rows,
    compaction_rules.revived_rows,
    skipped_parents_and_tails,
    reformatted_lines,
    large_file_limits,
    *content_rules.REFUSED_CONTENT_CHECKS,
    content_rules.repeated_calls,
    content_rules.unpaired_calls,
    symptom_rules.emptied_session,
]
