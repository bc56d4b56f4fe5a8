"""Faults in what a thread depends on: the rollouts that it inherits from, and its provider."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import cast

from ...analysis.loss import Analysis
from ...core.entry import HIDDEN, PROMPT
from ...core.fix import Fix
from ...lint.rule import Fault, Layer, Rule, error_if
from ...lint.shared import MIXED_SESSIONS
from ...lint.tips import WRONG_STARTS, Cause
from ...storage import splice
from .bases import Base
from .editor import CodexEditor
from .session import CodexSession

BROKEN_BASE = Rule("broken-base", Layer.GRAPH)
UNKNOWN_PROVIDER = Rule("unknown-provider", Layer.RECORDS)


@BROKEN_BASE.check(CodexSession)
def broken_base(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    ancestry, line, home = session.ancestry, session.header.line, session.surroundings.home
    if ancestry.missing:
        effect = "so Codex refuses it" if home else "so its first turns were not checked"
        message = f"the thread inherits from {ancestry.missing}, {effect}; put that file back if you have it"
        yield Fault(error_if(home), line, message, way_out=["rescue"])
    elif damaged := _damaged_base(session, analysis):
        message = f"the thread inherits from a damaged rollout; repair {damaged.path} first"
        yield Fault("error", line, message, way_out=["rescue"])
    elif ancestry.bases and not ancestry.bases[-1].is_cut_rightly:
        yield _wrong_cut(session, cast(CodexEditor, analysis.editor), ancestry.bases[-1])


def _damaged_base(session: CodexSession, analysis: Analysis) -> Base | None:
    bases = session.ancestry.bases
    if refused := next((base for base in bases if base.is_refused), None):
        return refused
    if miscut := next((heir for base, heir in pairwise(bases) if not base.is_cut_rightly), None):
        return miscut
    for base, shift in session.ancestry.placed() if analysis.worst.lost else ():
        cut = shift + min(base.cut.offset, base.source.size)
        if any(row.flags & HIDDEN and row.end <= cut for row in session.entries_between(shift, cut)):
            return base
    return None


def _wrong_cut(session: CodexSession, editor: CodexEditor, base: Base) -> Fault:
    effect = "Codex refuses the thread" if base.cut.offset > base.source.size else "it inherits the wrong rows"
    message = f"the base has changed, and `end_byte_offset` is not where its inherited rows end, so {effect}"
    if not base.is_whole:
        message += "; the last of them are gone from the base"
    can_cut = session.header.record and base.source.read(base.end - 1, base.end) == b"\n"
    edits = (
        editor.rewrite(session.header, f"set the offset to {base.end:,}", partial(_cut_at, base.end)) if can_cut else []
    )
    if not edits:
        return Fault("error", session.header.line, message, way_out=["rescue"])
    return Fault("error", session.header.line, message, Fix(True, edits))


def _cut_at(offset: int, raw: bytes) -> bytes:
    return splice.set_value(raw, ("payload", "history_base", "end_byte_offset"), offset)


def chosen_branch(cause: Cause, session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    """Codex has no tip to get wrong, and no edit makes it resume turns that were rolled back or compacted."""
    if cause == "other" and (tip := analysis.chosen) and any(loss.lost for loss in analysis.by_links):
        message = "Codex cannot be made to resume this branch in place"
        yield Fault("error", tip.line, message, way_out=["rescue", "--tip", tip.id])


CHOSEN_BRANCH_CHECKS = [rule.check(CodexSession)(partial(chosen_branch, cause)) for cause, rule in WRONG_STARTS.items()]


@MIXED_SESSIONS.check(CodexSession)
def joined_threads(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    for header in session.other_threads[:1]:
        prompt = next((row for row in session.entries if row.kind == PROMPT and row.start > header.start), None)
        message = "the header of another thread stands here, so a resume would mix the turns of two conversations"
        yield Fault("warning", header.line, message, way_out=["rescue", "--before", str(prompt.line)] if prompt else [])


@UNKNOWN_PROVIDER.check(CodexSession)
def unknown_provider(session: CodexSession, analysis: Analysis) -> Iterator[Fault]:
    if provider := session.surroundings.unknown_provider:
        message = (
            f"the thread belongs to the provider {provider[:80]!r}, which config.toml no longer defines, so Codex "
            "neither lists nor resumes it; define that name under `model_providers` again"
        )
        yield Fault("error", session.header.line, message, way_out=["rescue"])
