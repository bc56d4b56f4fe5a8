"""Faults that only one agent's files can have."""

from __future__ import annotations

from collections.abc import Iterator

from ..agents.claude_code import ClaudeCode
from ..agents.claude_code.clients import REFORMATTED
from ..agents.claude_code.reader import as_the_client_writes
from ..agents.codex import Codex
from ..agents.pi import Pi
from ..agents.tunacode import TunaCode
from ..analysis.loss import Analysis
from ..core.entry import REPLY, RESULT, SYSTEM, Fault, Fix
from ..words import count, cut_off, error_if

# Claude Code


def missing_preserved_rows(transcript: ClaudeCode, analysis: Analysis) -> Iterator[Fault]:
    kept = transcript.kept
    if kept and (edit := kept.trim(analysis.graph.by_id, transcript.record(kept.boundary))):
        lost = [row for row in analysis.lost_by_links if row.start < edit.start]
        effect = f", so resume keeps none of them; {cut_off(len(lost))}" if lost else ""
        message = f"this compaction keeps rows that are not in the file{effect}"
        yield Fault("missing-kept-rows", error_if(lost), edit.line, message, Fix(True, [edit]))


def reformatted_lines(transcript: ClaudeCode, analysis: Analysis) -> Iterator[Fault]:
    if transcript.has_reformatted and (
        misled := [loss for loss in analysis.by_links if loss.resumed.misread and loss.lost]
    ):
        note = "put `parentUuid` first and take out the spaces"
        edits = [row.edit(note, as_the_client_writes) for row in analysis.graph.rows if row.flags & REFORMATTED]
        message = (
            f"in a file over 5 MiB, {analysis.label(misled)} follows only lines that begin as it writes them, "
            f"and this one does not; {cut_off(len(misled[0].lost))}"
        )
        fix = Fix(True, edits) if edits else None
        yield Fault("reformatted-line", "error", edits[0].line if edits else 1, message, fix)


def large_file_limits(transcript: ClaudeCode, analysis: Analysis) -> Iterator[Fault]:
    if limited := [loss for loss in analysis.by_links if loss.resumed.forgone and not loss.lost]:
        rows = limited[0].resumed.forgone
        message = (
            f"in a file over 5 MiB, {analysis.label(limited)} leaves out {count(len(rows), 'row')} of parallel "
            "tool calls; the file is sound and newer releases load them"
        )
        yield Fault("large-file-limit", "warning", rows[0].line, message)


# pi and OpenClaw


def pi_header(transcript: Pi, analysis: Analysis) -> Iterator[Fault]:
    if not transcript.header_is_first and transcript.source.size:
        state = "torn" if transcript.torn_header else "missing"
        urgent = "do not open it before it is repaired: pi 0.73 wipes such a file, and later releases refuse it"
        message = f"the session header is {state}" + ("" if transcript.read_only else f". URGENT: {urgent}")
        yield Fault("missing-header", "error", 1, message, Fix(True, [transcript.new_header()]))


def missing_final_newline(transcript: Pi, analysis: Analysis) -> Iterator[Fault]:
    last_damage = transcript.damage[-1] if transcript.damage else transcript.torn_header
    ends_in_damage = last_damage and last_damage.end == transcript.source.size
    if not (transcript.source.ends_with_newline() or ends_in_damage):
        line = transcript.entries[-1].line if transcript.entries else 1
        message = "the file does not end with a newline, so the next row will be glued on and all context lost"
        yield Fault(
            "missing-final-newline", "error", line, message, Fix(True, [transcript.append(line, "add a newline")])
        )


def missing_first_kept_row(transcript: Pi, analysis: Analysis) -> Iterator[Fault]:
    for summary in analysis.history.rows[:1]:
        kept = transcript.first_kept.get(summary.id)
        if kept and all(row.id != kept for row in analysis.history.chain):
            message = "this compaction keeps from a row that is not in its history, so only its summary is resumed"
            yield Fault("missing-kept-rows", "warning", summary.line, message)


# Codex


def codex_header(transcript: Codex, analysis: Analysis) -> Iterator[Fault]:
    if transcript.header is None:
        yield Fault("missing-header", "error", 1, "the file does not begin with `session_meta`, so Codex refuses it")


def ordinals(transcript: Codex, analysis: Analysis) -> Iterator[Fault]:
    if line := transcript.unnumbered_last_line:
        yield Fault("missing-ordinal", "error", line, "the last row has no `ordinal`, so Codex refuses to resume")
    for line in transcript.repeated_ordinals:
        yield Fault(
            "repeated-ordinal", "warning", line, "this row repeats an `ordinal`, which can freeze the history view"
        )


# TunaCode


def torn_document(transcript: TunaCode, analysis: Analysis) -> Iterator[Fault]:
    if transcript.torn_line:
        message = "the document breaks off or has a syntax error here, so TunaCode cannot load any of it"
        yield Fault("torn-document", "error", transcript.torn_line, message)


def missing_replies(transcript: TunaCode, analysis: Analysis) -> Iterator[Fault]:
    is_accountable = analysis.messages and not (transcript.document.get("compaction") or transcript.violations)
    if is_accountable and transcript.tokens > transcript.replied_tokens:
        message = (
            f"the session spent {transcript.spent()}, but the saved replies account for only "
            f"{transcript.replied_tokens:,.0f} tokens; this file cannot give the others back"
        )
        yield Fault("missing-replies", "warning", 1, message)


def trailing_call(transcript: TunaCode, analysis: Analysis) -> Iterator[Fault]:
    answered: set[str] = set()
    for row in reversed(transcript.entries):
        if row.kind is REPLY and (open_calls := [tool for tool in row.tools if tool not in answered]):
            message = "the session ends with a tool call that has no result, so the next prompt is refused"
            fix = Fix(False, [transcript.answer(row, open_calls)])
            yield Fault("trailing-tool-call", "error", row.line, message, fix)
        if row.kind not in (RESULT, SYSTEM):
            break
        answered.update(row.tools)
