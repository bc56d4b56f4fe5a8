"""Faults in the structure of a file that only Claude Code has."""

from __future__ import annotations

from collections.abc import Iterator

from ...analysis.loss import Analysis
from ...core.fix import Edit, Fix
from ...lint.rule import Fault, Layer, Rule, error_if
from ...lint.shared import MISSING_KEPT_ROWS
from ...storage import splice
from ...words import count, cut_off
from .clients import REFORMATTED
from .session import ClaudeSession

REFORMATTED_LINE = Rule("reformatted-line", Layer.GRAPH)
LARGE_FILE_LIMIT = Rule("large-file-limit", Layer.GRAPH)


@MISSING_KEPT_ROWS.check(ClaudeSession)
def missing_preserved_rows(session: ClaudeSession, analysis: Analysis) -> Iterator[Fault]:
    kept = session.kept
    if kept and (edit := kept.trim(analysis.graph.by_id, session.record(kept.boundary))):
        lost = [row for row in analysis.lost_by_links if row.start < edit.start]
        effect = f", so resume keeps none of them; {cut_off(len(lost))}" if lost else ""
        message = f"this compaction keeps rows that are not in the file{effect}"
        yield Fault(error_if(lost), edit.line, message, Fix(True, [edit]))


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
