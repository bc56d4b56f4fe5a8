"""Choose the rows of a new session, and check the session that an agent writes from them."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple

from ..analysis.loss import Analysis
from ..core.chains import Chain
from ..core.entry import ASIDE, BOUNDARY, MESSAGES, PROMPT, SENT, STAND_IN, SUMMARY, THINKING, Entry
from ..core.session import Session
from ..errors import DoctorError
from ..lint.engine import diagnose
from ..lint.rule import Fault, Layer
from ..storage.source import Splice, SplicedSource
from ..words import count
from .contents import words
from .plan import Plan, plan_repair
from .proof import joins_sessions

Fingerprints = tuple[Sequence[int], Sequence[int]]

_TRAILING_LINES = 50  # how many lines of metadata may follow the last row


class Selection(NamedTuple):
    session: Session  # with the repairs applied
    chain: list[Entry]
    rows: list[Entry]
    notes: list[str]


def select(session: Session, client: str | None, tip: str | None, before: int | None, unsafe: bool) -> Selection:
    """Choose the intended history, as far as it can be proved.

    `tip` picks a branch, and `before` cuts the history before the turn on that line. With neither, the choice must hold
    all that the repaired original resumes.
    """
    turn = None
    if before is not None:
        session, turn, end = _up_to(session, before)
        tip = tip or end

    def wanted(fault: Fault) -> bool:
        is_asked_for = unsafe and (fault.severity == "error" or "--unsafe" in fault.way_out)
        return fault.fix is not None and (fault.fix.safe or is_asked_for)

    analysis = Analysis(session, client, tip)
    plan = plan_repair(analysis, diagnose(analysis), wanted)
    analysis, notes = plan.analysis, [*plan.exceptions, *filter(None, [plan.withheld])]
    needs_unsafe = _needs_unsafe(plan)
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
    rows = _sent(analysis, chain)
    if not any(row.kind in MESSAGES for row in rows):
        raise DoctorError("no message would be left for a new session; `export` gives what text there is")
    kept = set(rows)
    if not unsafe:
        _refuse_to_join_sessions(analysis, rows)
    if tip is None and before is None and (dropped := [row for row in _resumed_turns(analysis) if row not in kept]):
        if not unsafe:
            raise DoctorError(_choice_of_branches(analysis, dropped))
        notes.append(f"left out: {count(len(dropped), 'message')} that the original resumes")
    if others := sum(row.kind in MESSAGES and row not in kept for row in analysis.graph.main):
        notes.append(f"left in the original: {count(others, 'message')} summarised, cut off or on other branches")
    return Selection(analysis.session, chain, rows, notes)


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
        raise DoctorError(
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


def _up_to(session: Session, line: int) -> tuple[Session, str | None, str | None]:
    """Prepare to cut the history before the turn on this line.

    Returns the session without any later compaction, and one of two ids: that of the row to cut before, or that of the
    row to end at.
    """
    rows = [row for row in session.entries if row.line <= line and not row.flags & (ASIDE | STAND_IN)]
    if not rows or line > session.entries[-1].line + _TRAILING_LINES:
        raise DoctorError(f"there is no turn on line {line}; `show` gives the lines")
    opener = _opener(rows)
    if opener and opener.kind == SUMMARY:
        opener = next((row for row in rows if row.kind == BOUNDARY and row.id == opener.parent), opener)
    if not opener:
        raise DoctorError(f"there is no turn on line {line}; `show` gives the lines")
    # The last compaction moves the rows that it keeps, so the history before it is read without it.
    if later := next((each.row for each in session.compactions if each.row.start >= opener.start), None):
        source = SplicedSource(session.source, [Splice(later.start, session.source.size, b"")])
        session = session.agent.read(replace(session.origin, source=source))
    if opener.kind == PROMPT:
        return session, opener.id, None
    earlier = [row for row in rows if row.start < opener.start and row.kind in MESSAGES]
    if not earlier:
        raise DoctorError(f"no message lies before line {line}")
    return (session, opener.id, None) if opener.parent and not later else (session, None, earlier[-1].id)


def _opener(rows: list[Entry]) -> Entry | None:
    """The prompt or the compaction that begins the turn of the last row."""
    # A compaction's line may hold the rows that it keeps.
    by_id, row = {row.id: row for row in rows}, next(row for row in rows if row.line == rows[-1].line)
    for earlier in reversed(rows):
        if row.kind in (PROMPT, SUMMARY, BOUNDARY):
            return row
        row = by_id.get(row.parent or "", earlier)
    return None


def fingerprints(session: Session, rows: Sequence[Entry]) -> Fingerprints:
    """Hashes of what the rows say: first the turns in order, then the calls and results, whose order is free."""
    turns, tools = array("q"), array("q")  # a fifth of the memory of lists
    for row in rows:
        if row.kind in SENT and (text := words(session, row)):
            (tools if row.tools else turns).append(hash(text))
    return turns, array("q", sorted(tools))


def require_proof(wanted: Fingerprints, new: Session, client: str | None, preface: int) -> None:
    """The new session must have no error, and each client must send from it exactly what was chosen."""
    analysis = Analysis(new, client)
    if errors := [fault for fault in diagnose(analysis) if fault.severity == "error"]:
        advice = "--unsafe fixes that" if all(fault.fix for fault in errors) else "`export` gives the text"
        rules = ", ".join(sorted({fault.rule for fault in errors}))
        raise DoctorError(f"nothing was written, since the new session would have {rules} too; {advice}")
    proved: Sequence[Entry] | None = None
    for loss in analysis.as_written:
        if loss.resumed.rows != proved and fingerprints(new, (proved := loss.resumed.rows)[preface:]) != wanted:
            who = analysis.label([loss])
            raise DoctorError(f"nothing was written, since {who} would not load the same text; `export` gives it")
