"""Faults of the file as a whole."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Iterator

from ..adapter.abilities import spending_of
from ..analysis.loss import Analysis
from ..core.entry import COMMAND, MESSAGES, NOTICE, REPLY
from ..core.fix import Edit, Fix
from ..core.session import Session
from ..storage import salvage
from .rule import Fault, Layer, Rule, error_if

NOT_UTF8 = Rule("not-utf8", Layer.FILE)
WIPED_FILE = Rule("wiped-file", Layer.FILE)
BYTE_ORDER_MARK = Rule("byte-order-mark", Layer.BYTES)
EMPTY_WITH_TOKENS = Rule("empty-with-tokens", Layer.RECORDS)


@NOT_UTF8.check(Session)
def other_encoding(session: Session, analysis: Analysis) -> Iterator[Fault]:
    if encoding := session.origin.encoding:
        message = f"the file is saved as {encoding}, which the client cannot read; save it as UTF-8 and scan again"
        yield Fault("error", 1, message)


@WIPED_FILE.check(Session)
def wiped_file(session: Session, analysis: Analysis) -> Iterator[Fault]:
    if session.origin.is_wiped and all(row in session.stand_ins for row in session.entries):
        message = "no record is left in this file, only NUL bytes or fragments, as after a power cut"
        if not session.source.size:
            message = "this file is empty, although the agent's other files show that the session had prompts"
        yield Fault("error", 1, message, way_out=["export"])


@BYTE_ORDER_MARK.check(Session)
def byte_order_mark(session: Session, analysis: Analysis) -> Iterator[Fault]:
    if session.source.has_bom():
        fix = Fix(True, [Edit.replacing(1, 0, len(BOM_UTF8), "remove the byte order mark", b"")])
        yield Fault("error", 1, f"the file begins with a byte order mark, so {session.agent.name} refuses it", fix)


@EMPTY_WITH_TOKENS.check(Session)
def empty_with_tokens(session: Session, analysis: Analysis) -> Iterator[Fault]:
    if any(row.kind == REPLY for row in session.entries):
        return
    if any(bad.kind == salvage.UNCHECKED for bad in session.bad_lines):
        return
    kinds = {row.kind for row in session.entries}
    blank = next((row for row in session.entries if row.kind == NOTICE and row.reply), None)
    if (kinds & MESSAGES and not blank) or not (spent := spending_of(session)):
        return
    gone = "no reply has any content" if kinds & MESSAGES else "no message is left"
    message = f"the session spent {spent}, but {gone}; this file cannot give the messages back"
    yield Fault(error_if(not kinds & (MESSAGES | {COMMAND})), blank.line if blank else 1, message, way_out=["export"])
