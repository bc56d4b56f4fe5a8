"""Tools that the API runs itself. The API requires such a call and its result to be in one message, in that order."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby, takewhile

from ...analysis.loss import Analysis
from ...core.entry import ATTACHMENT, COMMAND, PROMPT, REPLY, RESULT, SENT, STAND_IN, Entry
from ...core.fix import Edit, Fix
from ...lint.rule import Place
from ...storage import splice
from ...values import moment, string, timestamp
from . import reasons
from .editor import BlockChange
from .parts import Part, note
from .reasons import Reason, Refused

_CALLS = ("server_tool_use", "mcp_tool_use")
_ECHOES = ("<command-", "<local-command-")
_REACH = 200  # the most rows that one search along the chain looks at


def is_server_part(part: Part) -> bool:
    return part.row.kind == REPLY and len(part.path) == 1 and (part.type in _CALLS or part.type.endswith("tool_result"))


def pairs(parts: list[Part]) -> list[tuple[Part | None, Part]]:
    """Each result with its call. The client drops a call that has no result."""
    calls = {string(part.block.get("id")): part for part in parts if part.type in _CALLS}
    return [(calls.get(string(part.block.get("tool_use_id"))), part) for part in parts if part.type not in _CALLS]


def unusable(call: Part | None, result: Part) -> list[BlockChange]:
    is_plain = result.type == "tool_result"
    if not call:
        return [_removal(reasons.PLAIN_RESULT_ALONE if is_plain else reasons.SERVER_RESULT_ALONE, result, "result")]
    if call.type == "server_tool_use" and not string(call.block.get("id")).startswith("srvtoolu_"):
        reason = reasons.FOREIGN_SERVER_CALL_WITH_PLAIN_RESULT if is_plain else reasons.FOREIGN_SERVER_CALL
        return [_removal(reason, call, "call"), _removal(reason, result, "result")._replace(reported_at=call.row)]
    return []


def _removal(reason: Reason, part: Part, what: str) -> BlockChange:
    step = f"replace the {what} with a note"
    return BlockChange(reason, part.row, part.path, note(f"A server tool {what}"), step, safe=False)


def split(analysis: Analysis, rows: list[tuple[Entry, Entry]], was_refused: bool) -> Iterator[Refused]:
    """Find the calls that are sent in another message than their result. `rows` pairs each call with its result."""
    chain, place = analysis.history.chain, analysis.chain_index
    done: set[str | None] = set()  # a reply's next fault waits for the next round, so that edits cannot clash
    for call, result in rows:
        if result not in place or (call.reply or call.id) in done:
            continue
        if call not in place:
            refused = _off_the_chain(analysis, call, result)
        else:
            between = chain[place[call] + 1 : min(place[result], place[call] + _REACH)]
            refused = _interrupted(analysis, call, _intruders(between), was_refused)
        if refused:
            done.add(call.reply or call.id)
            yield refused


def _off_the_chain(analysis: Analysis, call: Entry, result: Entry) -> Refused | None:
    """Report a call that lies off the chain. Older releases send such rows last, and so after the call's result."""
    at = analysis.chain_index[result]
    above = reversed(analysis.history.chain[max(0, at - _REACH) : at + 1])
    if not (later := list(takewhile(lambda row: row.start > call.start, above))):
        return None
    follower, top = later[-1], call
    for _ in range(_REACH):
        parent = analysis.graph.by_id.get(top.parent or "")
        if not parent or parent in analysis.chain_index:
            break
        top = parent
    edits = analysis.editor.relink(follower, call)
    if top.parent != follower.parent:
        edits += analysis.editor.relink(top, analysis.graph.by_id.get(follower.parent or ""))
    return Refused(reasons.SERVER_CALL_OFF_CHAIN, result, Fix(True, edits), [Place(call, "its call")])


def _intruders(between: list[Entry]) -> list[Entry]:
    """The rows that are sent as a user message, and so split a reply.

    A user message with tool results does not count, because the client joins the reply around it.
    """
    spoken = (row for row in between if row.kind in SENT or row.kind == ATTACHMENT)
    runs = (
        list(run) for is_reply, run in groupby(spoken, lambda row: row.kind == REPLY or bool(row.reply)) if not is_reply
    )
    return [row for run in runs if all(other.kind != RESULT for other in run) for row in run]


def _interrupted(analysis: Analysis, call: Entry, intruders: list[Entry], was_refused: bool) -> Refused | None:
    messages = [row for row in intruders if row.kind != ATTACHMENT]
    if not messages and not (intruders and was_refused):  # An attachment's row does not show whether it is sent.
        return None
    reason = reasons.ROW_INSIDE_SERVER_CALL if messages else reasons.ATTACHMENT_INSIDE_SERVER_CALL
    # A command's echo says nothing to the model. Other text, once moved, reads as if the reply had answered it.
    safe = all(row.kind == COMMAND or analysis.session.text(row).startswith(_ECHOES) for row in messages)
    edits = _move_before_the_reply(analysis, call, intruders)
    fix = Fix(safe, edits, rewrites=[row for row in messages if not safe or row.kind == PROMPT]) if edits else None
    return Refused(reason, (messages or intruders)[0], fix, [Place(call, "the call")])


def _move_before_the_reply(analysis: Analysis, call: Entry, rows: list[Entry]) -> list[Edit]:
    """Move the rows in the file, in the chain and in time, because different releases sort by each of these."""
    chain, place, editor = analysis.history.chain, analysis.chain_index, analysis.editor
    start = max(0, place[call] - _REACH)
    first = next((row for row in chain[start : place[call]] if call.reply and row.reply == call.reply), call)
    span = chain[place[first] : place[rows[-1]] + 2]
    if any(row.flags & STAND_IN or row.id in analysis.graph.kept_links for row in span):
        return []  # a compaction's own list orders the rows that it keeps
    edits: list[Edit] = []
    parent, seconds = first.parent, moment(first.time)
    for row in rows:
        raw = splice.set_value(analysis.session.raw(row), ("parentUuid",), parent)
        if seconds and seconds > 1:
            raw = splice.set_value(raw, ("timestamp",), timestamp(seconds - 0.001))
        edits += [Edit.inserting(row.line, first.start, f"move it before line {first.line}", raw), *editor.remove(row)]
        parent = row.id
    staying = rows[-1]
    for before, row in zip([None, *span], span, strict=False):
        if row not in rows:
            if before is None or before in rows:
                edits += editor.relink(row, staying)
            staying = row
    return edits
