"""Signs that a session does not work, although no row in it is known to be wrong."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from ...analysis.loss import Analysis
from ...core.entry import ERROR, PROMPT, REPLY, SUMMARY, Entry
from ...lint.rule import Fault, Layer, Rule
from ...lint.shared import REFUSED_TURNS
from ...storage.side_files import names_in
from ...values import dig, string
from .api_errors import message_rows
from .session import ClaudeSession

EMPTIED_SESSION = Rule("emptied-session", Layer.RECORDS)

_REFUSED = re.compile(r"API Error: (?:400|413)\b|Prompt is too long|Request too large")
_ABOUT_THE_ACCOUNT = re.compile(r"credit balance|usage limit|billing|organization has been disabled", re.IGNORECASE)
_NAMED_MESSAGE = re.compile(r"messages[.\[](\d{1,9})")


@REFUSED_TURNS.check(ClaudeSession)
def refused_turns(session: ClaudeSession, analysis: Analysis) -> Iterator[Fault]:
    """One refusal proves nothing, since the client recovers from some by itself."""
    refusals: list[tuple[Entry, str]] = []  # the last one first
    for row in reversed(analysis.history.chain):
        if row.kind in (REPLY, SUMMARY):
            break
        if row.kind == ERROR and (words := _refusal(session, row)):
            refusals.append((row, words))
    if len(refusals) < 2:
        return
    first, quote = refusals[-1][0], refusals[0][1]
    named = _named_row(analysis.history.rows, quote)
    prompts = [row for row in analysis.history.rows if row.kind == PROMPT and row.start <= (named or first).start]
    where = f"the server points to the turn on line {prompts[-1].line}" if named and prompts else "it names no turn"
    message = f"the API refused the last {len(refusals)} requests, and {where}"
    has_earlier = prompts and prompts[-1] != analysis.messages[0]
    way_out = ["rescue", "--before", str(prompts[-1].line)] if has_earlier else ["export"]
    yield Fault("warning", first.line, message, quote=quote, way_out=way_out)


def _refusal(session: ClaudeSession, error: Entry) -> str:
    """The server's words, if it refused the request for what was in it."""
    record, text = session.record(error), session.text(error)
    words = string(dig(record, "apiErrorParams", "server_message")) or text
    is_refusal = record.get("apiErrorStatus") in (400, 413) or _REFUSED.match(text)
    return words if is_refusal and not _ABOUT_THE_ACCOUNT.search(words) else ""


def _named_row(sent: list[Entry], words: str) -> Entry | None:
    found = _NAMED_MESSAGE.search(words)
    return next(iter(message_rows(sent, int(found[1]))), None) if found else None


@EMPTIED_SESSION.check(ClaudeSession)
def emptied_session(session: ClaudeSession, analysis: Analysis) -> Iterator[Fault]:
    if session.entries or session.bad_lines or session.tokens or session.cost:  # the last two have their own rule
        return
    if session.pointer and session.pointer.id.strip("0-"):
        sign = "it points to a row that is gone"
    elif session.has_generated_title:
        sign = "it has a title that was generated from a prompt"
    elif names_in(os.path.join(os.path.splitext(session.path)[0], "subagents")):
        sign = "its subagents' files lie beside it"
    else:
        return
    yield Fault("warning", 1, f"the file holds no message, though {sign}: it was emptied", way_out=["export"])
