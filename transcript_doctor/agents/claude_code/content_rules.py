"""Content that makes the API refuse the next request, judged only on what resume sends."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import groupby

from ...adapter.loader import Client
from ...adapter.requests import Defect
from ...adapter.versions import release_number
from ...analysis.loss import Analysis
from ...core.entry import ATTACHMENT, Entry
from ...lint.request.breaches import fix_for
from ...lint.request.checks import UNPAIRED_TOOL_CALL
from ...lint.request.pairing import healed_halves
from ...lint.rule import Fault, Place, Rule, error_if
from ...lint.shared import REPEATED_TOOL_ID
from . import reasons
from .api_errors import strips_media
from .behaviours import (
    DROPS_REPEATED_CALL,
    LOADING,
    REMEMBERS_REFUSED_MEDIA,
    REMEMBERS_REFUSED_THINKING,
    Behaviour,
    Release,
)
from .clients import AGENT, runs_from
from .editor import ClaudeEditor
from .flags import STRIPS_THINKING
from .outgoing import Outgoing
from .reasons import COPES, Outcome, Reason, Refused
from .session import ClaudeSession
from .shapes import is_tool_id


class Outcomes:
    """What each release that may resume the session does about refused content."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.outgoing = analysis.once(Outgoing)
        self._known: dict[tuple[Reason, tuple[bool, ...], Behaviour | None], list[tuple[Client, Outcome]]] = {}

    def of(self, reason: Reason, row: Entry) -> list[tuple[Client, Outcome]]:
        """The outcome for each range of releases, oldest first. Neighbouring ranges with one outcome are merged."""
        is_sent = tuple(row.kind == ATTACHMENT or row in rows for _, rows in self.outgoing.senders)
        if (case := (reason, is_sent, self._memory_of(reason, row))) not in self._known:
            self._known[case] = self._work_out(*case)
        return self._known[case]

    def _work_out(
        self, reason: Reason, is_sent: tuple[bool, ...], remembers: Behaviour | None
    ) -> list[tuple[Client, Outcome]]:
        behaviours = [*LOADING, *(since for since, _ in reason.changes), *filter(None, [remembers])]
        runs = self.analysis.clients if self.analysis.client else runs_from(self.analysis.session.writer, behaviours)
        later_senders = [release_number(client.first) for client, _ in self.outgoing.senders[1:]]

        def outcome(client: Client) -> Outcome:
            release, sends = Release(client.first), is_sent[bisect_right(later_senders, release_number(client.first))]
            return COPES if not sends or (remembers and release.has(remembers)) else reason.outcome(release)

        merged = [(list(run), shared) for shared, run in groupby(runs, outcome)]
        return [(run[0]._replace(last=run[-1].last), shared) for run, shared in merged]

    def _memory_of(self, reason: Reason, row: Entry) -> Behaviour | None:
        """The behaviour by which a client leaves the content out, because a later row says that it was refused."""
        if reason.rule in reasons.MEDIA_RULES and row.start < self._media_stripped_before:
            return REMEMBERS_REFUSED_MEDIA
        if reason.rule == reasons.UNSIGNED_THINKING and row.start < self._thinking_stripped_before:
            return REMEMBERS_REFUSED_THINKING
        return None

    @cached_property
    def _media_stripped_before(self) -> int:
        return max(
            (row.start for row in self.analysis.history.chain if strips_media(self.analysis.session, row)), default=0
        )

    @cached_property
    def _thinking_stripped_before(self) -> int:
        return max((row.start for row in self.analysis.history.chain if row.flags & STRIPS_THINKING), default=0)


def _refused_by_rule(analysis: Analysis) -> dict[Rule, list[Refused]]:
    outgoing = analysis.once(Outgoing)
    if not (outgoing.session.has_suspects or outgoing.errors):
        return {}
    from .refusals import refusals  # Importing it takes longer than scanning a small file, and few files need it.

    by_rule: dict[Rule, list[Refused]] = {}
    for refused in refusals(outgoing):
        by_rule.setdefault(refused.reason.rule, []).append(refused)
    return by_rule


def refused_content(rule: Rule, session: ClaudeSession, analysis: Analysis) -> Iterator[Fault]:
    for reason, row, fix, related in analysis.once(_refused_by_rule).get(rule, ()):
        outcomes = analysis.once(Outcomes).of(reason, row)
        is_refused = any(outcome != COPES for _, outcome in outcomes)
        # Another provider's thinking and refused media are not reported where every release leaves them out.
        if is_refused or rule not in (reasons.UNSIGNED_THINKING, *reasons.MEDIA_RULES):
            evidence = [
                Place(error.row, "the last refusal") for error in analysis.once(Outgoing).errors[:1] if is_refused
            ]
            message = f"{reason.problem}; {_in_words(outcomes)}"
            yield Fault(error_if(is_refused), row.line, message, fix, [*related, *evidence])


REFUSED_CONTENT_CHECKS = [
    rule.check(ClaudeSession, only_if=_refused_by_rule)(partial(refused_content, rule)) for rule in reasons.RULES
]


def _in_words(outcomes: list[tuple[Client, Outcome]]) -> str:
    return f"{AGENT} " + ", ".join(f"{_span(client)} {outcome.value}" for client, outcome in outcomes)


def _span(client: Client) -> str:
    if client.first == client.last:
        return client.first
    return f"{client.first} to {client.last}" if client.last else f"{client.first} and later"


@REPEATED_TOOL_ID.check(ClaudeSession)
def repeated_calls(session: ClaudeSession, analysis: Analysis) -> Iterator[Fault]:
    if not analysis.history.context.repeats_an_id:
        return
    from ...lint.request.calls import exchanges, with_new_id

    outgoing = analysis.once(Outgoing)
    sent = set(outgoing.rows)
    uses = Counter((tool, row.kind) for row in analysis.history.rows for tool in row.tools)
    # For Claude, a malformed id is replaced anyway.
    ids = {tool for (tool, _), times in uses.items() if times > 1 and (is_tool_id(tool) or not outgoing.goes_to_claude)}
    firsts: dict[str, Entry] = {}
    for exchange in exchanges(analysis, analysis.history.rows, ids):
        call = exchange.call.row
        for extra in (part.row for part in exchange.results[1:] if part.row in sent):
            yield Fault(
                "warning", extra.line, f"the call on line {call.line} already has a result; resume copes with it"
            )
        if (first := firsts.get(exchange.id)) and call in sent and first in sent:
            message = f"this call reuses the id of line {first.line}, so {_cost_of_a_repeat(analysis)}"
            fix = fix_for(analysis.editor, [with_new_id(Defect.MALFORMED_CALL_ID, exchange, outgoing.api)])
            yield Fault(error_if(outgoing.goes_to_claude), call.line, message, fix, [Place(first, "its first use")])
        firsts.setdefault(exchange.id, call)


@UNPAIRED_TOOL_CALL.check(ClaudeSession)
def unpaired_calls(session: ClaudeSession, analysis: Analysis) -> Iterator[Fault]:
    """Every release that was run heals these. Releases before 2.1.69 are reported not to, so they get a warning."""
    for row, message in healed_halves(analysis):
        fix = ClaudeEditor(session).drop_tool_blocks(row, analysis.history.context.unpaired)
        yield Fault("warning", row.line, message, fix)


def _cost_of_a_repeat(analysis: Analysis) -> str:
    if Release(analysis.client or analysis.session.writer).has(DROPS_REPEATED_CALL):
        return "resume leaves out its result"
    last_without, first = DROPS_REPEATED_CALL
    return f"{AGENT} up to {last_without} fails on every turn, and from {first} leaves out its result"
