"""Faults that only one agent's files can have."""

from __future__ import annotations

from collections.abc import Iterator

from ..formats.claude_code import ClaudeCode
from ..formats.codex import Codex
from ..formats.pi import Pi
from ..formats.tunacode import TunaCode
from ..loss import Analysis
from ..model import REPLY, RESULT, SYSTEM, Fault, Fix
from ..words import count, cut_off, error_if


def missing_header(analysis: Analysis) -> Iterator[Fault]:
    transcript = analysis.transcript
    if isinstance(transcript, Pi) and not transcript.header_is_first and transcript.source.size:
        state = "torn" if transcript.torn_header else "missing"
        urgent = "do not open it before it is repaired: pi 0.73 wipes such a file, and later releases refuse it"
        message = f"the session header is {state}" + ("" if transcript.read_only else f". URGENT: {urgent}")
        yield Fault("missing-header", "error", 1, message, Fix(True, [transcript.new_header()]))
    elif isinstance(transcript, Codex) and transcript.header is None:
        yield Fault(
            "missing-header", "error", 1, "the file does not begin with `session_meta`, so Codex refuses to resume"
        )


def missing_final_newline(analysis: Analysis) -> Iterator[Fault]:
    transcript = analysis.transcript
    if isinstance(transcript, Pi) and not transcript.source.ends_with_newline():
        last_damage = transcript.damage[-1] if transcript.damage else transcript.torn_header
        if not last_damage or last_damage.end < transcript.source.size:
            line = transcript.entries[-1].line if transcript.entries else 1
            message = "the file does not end with a newline, so the next row will be glued on and all context lost"
            yield Fault(
                "missing-final-newline", "error", line, message, Fix(True, [transcript.append(line, "add a newline")])
            )


def missing_kept_rows(analysis: Analysis) -> Iterator[Fault]:
    transcript = analysis.transcript
    if isinstance(transcript, ClaudeCode) and (edit := transcript.trim_kept(analysis.graph.by_id)):
        lost = [row for row in analysis.lost_by_links if row.start < edit.start]
        effect = f", so resume keeps none of them; {cut_off(len(lost))}" if lost else ""
        message = f"this compaction keeps rows that are not in the file{effect}"
        yield Fault("missing-kept-rows", error_if(lost), edit.line, message, Fix(True, [edit]))
    elif isinstance(transcript, Pi) and analysis.messages:
        summary = analysis.history.rows[0]
        if (kept := transcript.first_kept.get(summary.id)) and kept not in {row.id for row in analysis.history.chain}:
            message = "this compaction keeps from a row that is not in its history, so only its summary is resumed"
            yield Fault("missing-kept-rows", "warning", summary.line, message)


def reformatted_lines(analysis: Analysis) -> Iterator[Fault]:
    transcript = analysis.transcript
    if isinstance(transcript, ClaudeCode) and (
        misled := [loss for loss in analysis.by_links if loss.resumed.misread and loss.lost]
    ):
        edits = transcript.reformatted(analysis.graph.rows)
        message = (
            f"in a file over 5 MiB, {analysis.label(misled)} follows only lines that begin as it writes them, "
            f"and {count(len(edits), 'line')} here were reformatted; {cut_off(len(misled[0].lost))}"
        )
        yield Fault("reformatted-line", "error", edits[0].line, message, Fix(True, edits))


def ordinals(analysis: Analysis) -> Iterator[Fault]:
    if isinstance(transcript := analysis.transcript, Codex):
        if line := transcript.unnumbered_last_line:
            yield Fault("missing-ordinal", "error", line, "the last row has no `ordinal`, so Codex refuses to resume")
        for line in transcript.repeated_ordinals:
            yield Fault(
                "repeated-ordinal", "warning", line, "this row repeats an `ordinal`, which can freeze the history view"
            )


def session_document(analysis: Analysis) -> Iterator[Fault]:
    if not isinstance(transcript := analysis.transcript, TunaCode):
        return
    if transcript.torn_line:
        message = "the document breaks off here, so TunaCode cannot load it; the rest is not in the file"
        yield Fault("torn-document", "error", transcript.torn_line, message)
    missing = transcript.tokens - transcript.replied_tokens
    if analysis.messages and missing > 0 and not transcript.document.get("compaction") and not transcript.violations:
        message = (
            f"the session spent {transcript.spent()}, but the saved replies account for only "
            f"{transcript.replied_tokens:,.0f} tokens; this file cannot give the others back"
        )
        yield Fault("missing-replies", "warning", 1, message)


def trailing_call(analysis: Analysis) -> Iterator[Fault]:
    if isinstance(transcript := analysis.transcript, TunaCode):
        answered: set[str] = set()
        for row in reversed(transcript.entries):
            if row.kind is REPLY and (open_calls := [tool for tool in row.tools if tool not in answered]):
                message = "the session ends with a tool call that has no result, so the next prompt is refused"
                yield Fault(
                    "trailing-tool-call", "error", row.line, message, Fix(False, [transcript.answer(row, open_calls)])
                )
            if row.kind not in (RESULT, SYSTEM):
                break
            answered.update(row.tools)
