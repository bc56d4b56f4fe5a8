"""Choose the rows of a new session."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

from ..adapter.rescue import Draft
from ..analysis.loss import Analysis
from ..conversation.model import Message
from ..conversation.order import places_of
from ..core.chains import Chain
from ..core.entry import ASIDE, COMMAND, MESSAGES, NOTICE, THINKING, Entry
from ..core.session import Session
from ..core.tally import Tally
from ..errors import DoctorError
from ..lint.engine import diagnose
from ..lint.rule import Fault, Layer
from ..storage.source import ReadAhead
from ..words import count
from .cut_before import cut_before
from .left_out import BOOKKEEPING, CUT_OFF, count_damage, count_rows_left, outermost, standing_errors
from .plan import Plan, plan_repair
from .proof import joins_sessions


class Selection(NamedTuple):
    session: Session  # with the repairs applied
    chain: list[Entry]
    rows: list[Entry]
    notes: list[str]
    tally: Tally  # of the rows that were not chosen
    unmended: Sequence[Fault] = ()  # errors in content that only --unsafe fixes
    unsent: Collection[Entry] = ()  # those of `rows` that the client keeps from the model on purpose
    found: Sequence[Message] = ()  # text from outside the rows, for a session that has no other


class NoChoice(DoctorError):
    """The session has no message to choose, or the choice is the user's to make."""


def select(session: Session, client: str | None, tip: str | None, before: int | None, unsafe: bool) -> Selection:
    """Choose the intended history, as far as it can be proved.

    `tip` picks a branch, and `before` cuts the history before the turn on that line. With neither, the choice must hold
    all that the repaired original resumes.
    """
    turn, tally = None, Tally()
    count_damage(session, tally)
    if before is not None:
        later_rows = outermost(session.entries)
        session, turn, end = cut_before(session, before)
        tip = tip or end
        for row in later_rows:
            if row.start >= session.source.size:
                tally.add(CUT_OFF if row.kind in MESSAGES else BOOKKEEPING, row.size)

    def wanted(fault: Fault) -> bool:
        is_asked_for = unsafe and (fault.severity == "error" or "--unsafe" in fault.way_out)
        return fault.fix is not None and (fault.fix.safe or is_asked_for)

    analysis = Analysis(session, client, tip)
    plan = plan_repair(analysis, diagnose(analysis), wanted)
    analysis, notes = plan.analysis, [*plan.exceptions, *filter(None, [plan.withheld])]
    needs_unsafe = _needs_unsafe(plan)
    unmended = [fault for fault in plan.faults if fault.severity == "error" and fault.layer > Layer.GRAPH and fault.fix]
    del plan  # its proof holds the analysis of the old bytes
    if not analysis.graph.main:
        analysis = Analysis(as_main(analysis.session), client, tip)
    if turn and tip is None and analysis.graph.by_id.get(turn) not in analysis.chain_index:
        analysis = Analysis(analysis.session, client, turn)
    chain, relinks = analysis.history.chain, analysis.history.relinks
    if analysis.newest.lost and relinks and (needs_unsafe or not all(relink.is_proven for relink in relinks.values())):
        chain = _without_guesses(analysis)
        left_out = count(len(set(analysis.messages).difference(chain) & analysis.newest.lost), "message")
        notes.append(f"left out: {left_out} behind a link that the file does not prove; --unsafe takes them along")
    if turn:
        if (at := next((at for at, row in enumerate(chain) if row.id == turn), None)) is None:
            raise DoctorError(f"line {before} is not on the branch that is being rescued")
        chain = chain[:at]
    # A failure that is recorded as a command's output would be copied, and the new session would seem to fail too.
    failed = standing_errors(analysis.session, chain)
    rows = [row for row in _sent(analysis, chain) if not (row.kind in (COMMAND, NOTICE) and row.start in failed)]
    if not any(row.kind in MESSAGES for row in rows):
        raise NoChoice("no message would be left for a new session; `export` or --text-only gives any text")
    kept = set(rows)
    if not unsafe:
        _refuse_to_join_sessions(analysis, rows)
    if tip is None and before is None and (dropped := [row for row in _resumed_turns(analysis) if row not in kept]):
        if not unsafe:
            raise NoChoice(_choice_of_branches(analysis, dropped))
        notes.append(f"left out: {count(len(dropped), 'message')} that the original resumes")
    count_rows_left(analysis, chain, rows, tally)
    unsent = {row for row in analysis.newest.resumed.left_out if row.kind == NOTICE}
    repaired = analysis.session  # its rows are now read one after another, to be written and to be proved
    repaired = replace(repaired, origin=replace(repaired.origin, source=ReadAhead(repaired.source)))
    return Selection(repaired, chain, rows, notes, tally, unmended, unsent)


def whatever_is_left(session: Session, client: str | None) -> Selection:
    """For a session in which `select` finds no choice: what the client resumes today, or else every message."""
    analysis, tally = Analysis(session, client), Tally()
    if not analysis.graph.main:
        analysis = Analysis(as_main(session), client)
    rows, notes = [place.row for place in places_of(analysis, ["resumed"])], []
    if any(row.kind in MESSAGES for row in rows):
        notes.append("it holds what the original resumes today; --tip, --before or --unsafe choose other messages")
    else:
        rows = [place.row for place in places_of(analysis) if not place.is_copy]
        notes.append("the original resumes nothing, so it holds every message that can be read")
    count_damage(session, tally)
    count_rows_left(analysis, [], rows, tally)
    return Selection(analysis.session, [], rows, notes, tally)


def require_mended(chosen: Selection, draft: Draft[Any]) -> None:
    """Some bad content is known only from an error row. The new session has none, so its proof would miss it."""
    if not chosen.unmended:
        return
    whole = {row.id for row in draft.rows if row not in draft.shortened}
    lines = {row.line for row in chosen.rows if row.id in whole}
    if rules := {fault.rule for fault in chosen.unmended if fault.line in lines}:
        names = ", ".join(sorted(rules))
        raise DoctorError(f"nothing was written, since the new session would have {names} too; --unsafe fixes that")


def _sent(analysis: Analysis, chain: list[Entry]) -> list[Entry]:
    return analysis.loader.context(Chain.of(reversed(chain)), analysis.graph.threaded).rows if chain else []


def _resumed(analysis: Analysis) -> list[Entry]:
    """The messages that today's client sends when it resumes the session."""
    resumed = analysis.newest.resumed
    left_out = set(analysis.counted(resumed.left_out))
    return [row for row in analysis.counted(resumed.rows) if row.kind in MESSAGES and row not in left_out]


def _resumed_turns(analysis: Analysis) -> list[Entry]:
    """The resumed messages without tool calls, results and thinking, which a rescue drops if they are incomplete."""
    return [row for row in _resumed(analysis) if not (row.tools or row.flags & THINKING)]


def _without_guesses(analysis: Analysis) -> list[Entry]:
    """The end of the intended chain, as far back as the written links reach or the client finds its own way."""
    intended, lost = analysis.history.chain, analysis.newest.lost
    linked = analysis.graph.threaded.chain(intended[-1]).rows()[::-1]
    loaded = intended[max((at + 1 for at, row in enumerate(intended) if row in lost), default=0) :]
    return loaded if set(linked) < set(loaded) else linked


def _refuse_to_join_sessions(analysis: Analysis, rows: list[Entry]) -> None:
    if joins_sessions(analysis.session, [row for row in rows if row.kind in MESSAGES], set(_resumed(analysis))):
        raise NoChoice(
            "nothing was written, since the file holds more than one session; "
            "--before LINE takes the first one alone, and --unsafe joins them"
        )


def _choice_of_branches(analysis: Analysis, dropped: list[Entry]) -> str:
    resumed, last = (analysis.graph.short_id(row.id) for row in (dropped[-1], analysis.history.chain[-1]))
    return (
        f"nothing was written, since the new session would lack {count(len(dropped), 'message')} that the original "
        f"resumes; --tip {resumed} keeps those, and --tip {last} keeps the branch that was written last"
    )


def _needs_unsafe(plan: Plan) -> bool:
    errors = (fault for fault in plan.faults if fault.severity == "error" and fault.layer <= Layer.GRAPH)
    return bool(plan.withheld) or any(fault.fix and not fault.fix.safe for fault in errors)


def as_main(session: Session) -> Session:
    """A subagent's rows as a conversation of their own."""
    entries = [copy(row) for row in session.entries]
    for row in entries:
        row.flags &= ~ASIDE
    return replace(session, entries=entries)
