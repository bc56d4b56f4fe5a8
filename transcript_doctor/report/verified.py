"""What `verify` says."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby

from ..commands.verify import Verified
from ..core.entry import PROMPT
from ..errors import DoctorError
from ..values import Record
from ..verification.comparison import Comparison
from ..words import count
from .escape import PROGRAM, command, plain
from .terminal import Terminal

_MAX_RANGES = 20
_MAX_QUOTATIONS = 5


def verified_document(done: Verified, comparison: Comparison) -> Record:
    return {
        "version": 1,
        "client": done.analysis.session.agent.name,
        "release": done.answer.release or None,
        "intended": comparison.intended,
        "loaded": comparison.loaded,
        "missing": comparison.missing_lines,
        "as_modelled": comparison.as_modelled,
    }


def print_verified(done: Verified, comparison: Comparison, arguments: list[str]) -> None:
    """`arguments` name the session in the commands that are suggested."""
    out, client, messages = Terminal(), plain(done.client), count(comparison.intended, "message")
    if not comparison.missing_lines:
        out.line(f"{client} loads the whole conversation: {messages}.")
    else:
        out.line((f"{client} loads {comparison.loaded:,} of {messages}.", "bold red"))
        out.paragraph(["Missing: "], lines_in_words(comparison.missing_lines), 2)
        prompts = [row for row in comparison.missing if row.kind == PROMPT]
        for row in (prompts or comparison.missing)[:_MAX_QUOTATIONS]:
            out.quotation([f"  line {row.line}: "], done.analysis.session.preview(row))
    if comparison.as_modelled:
        out.line("That is what our model of this client expects.")
        if comparison.missing_lines:
            out.suggest("To see the cause and the cure", ["show", *arguments])
        elif any(fault.severity == "error" for fault in done.faults):
            out.suggest("But the session has errors, and the real API may refuse it. To see them", ["show", *arguments])
        return
    out.line("The client differs from our model, so `scan` and `repair` may be wrong about this session.")
    for difference in differences(comparison):
        out.paragraph(["  "], difference, 4)
    if comparison.missing_lines:
        out.suggest("To go on in a new session of plain text", ["rescue", "--text-only", *arguments])
    out.suggest("To make a copy without your text, for a bug report", _redact(arguments))


def differences(comparison: Comparison) -> list[str]:
    sides = (("Only the client loads", comparison.only_sent), ("Only our model loads", comparison.only_modelled))
    return [f"{who} {lines_in_words(row.line for row in rows)}." for who, rows in sides if rows]


def no_answer(done: Verified, arguments: list[str]) -> DoctorError:
    """The error for a run in which the client sent no request."""
    code, complaint = done.answer.exit_code, done.answer.complaint
    if code is None:
        what = f"sent no request within {done.seconds:g} seconds, and was ended (--timeout gives it longer)"
    else:
        what = f"ended with exit code {code} and sent no request"
    details = ["It said:", *(f"| {line}" for line in complaint)] if complaint else ["It said nothing."]
    if failure := done.expected_failure:
        details.append(f"Our model expects that the client {failure}.")
        details.append(f"To see the cause and the cure: {command([PROGRAM, 'show', *arguments])}")
    else:
        details.append(
            "Our model expects the session to load. If the client runs otherwise, it differs from our model."
        )
        details.append(f"To make a copy without your text, for a bug report: {command([PROGRAM, *_redact(arguments)])}")
    return DoctorError(f"no answer: {done.client} {what}", *details)


def _redact(arguments: list[str]) -> list[str]:
    return ["redact", *arguments, "--output", "bug.jsonl"]


def lines_in_words(lines: Iterable[int]) -> str:
    """Such as "lines 1-4, 9"."""
    numbers = sorted(set(lines))
    runs = [[line for _, line in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    ranges = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_MAX_RANGES]]
    more = f" and {sum(map(len, runs[_MAX_RANGES:])):,} more" if len(runs) > _MAX_RANGES else ""
    return f"{'line' if len(numbers) == 1 else 'lines'} {', '.join(ranges)}{more}"
