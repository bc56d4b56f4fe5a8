"""U+2028 and U+2029 are legal in a JSON string, but from Node 24 `readline` ends a line at them."""

from __future__ import annotations

from collections.abc import Iterator

from ..analysis.loss import Analysis
from ..core.entry import HIDDEN
from ..core.fix import Edit, Fix
from ..core.session import Session
from ..storage.salvage import BadLine
from .rule import Fault, Layer, Rule, error_if

LINE_SEPARATOR = Rule("line-separator", Layer.BYTES)

_KIND = "separator"
_LINE, _PARAGRAPH = "\u2028".encode(), "\u2029".encode()


def hidden_by_separator(line: int, start: int, raw: bytes, bad_lines: list[BadLine]) -> int:
    """Return `HIDDEN`, and add the record to `bad_lines`, if it holds a raw separator. Otherwise return 0.

    The reader of each agent whose client uses `readline` calls this for every record.
    """
    if raw.isascii() or not (_LINE in raw or _PARAGRAPH in raw):
        return 0
    end = start + len(raw)
    bad_lines.append(BadLine(_KIND, line, start, end, records=[(start, end)]))
    return HIDDEN


def with_separators_escaped(raw: bytes) -> bytes:
    return raw.replace(_LINE, rb"\u2028").replace(_PARAGRAPH, rb"\u2029")


@LINE_SEPARATOR.check(Session)
def line_separators(session: Session, analysis: Analysis) -> Iterator[Fault]:
    for bad in session.bad_lines:
        if bad.kind == _KIND:
            edit = Edit(bad.line, bad.start, bad.end, "write the character as an escape", with_separators_escaped)
            message = "this line holds a raw U+2028 or U+2029, so on Node 24 and later the client skips it"
            yield Fault(error_if(analysis.worst.lost), bad.line, message, Fix(True, [edit]))
