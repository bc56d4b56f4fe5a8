"""The one form in which a session is read, whichever store it comes from: JSON lines that we put together.

The first line is a header, `{"opencode": 1, "generation": 1 or 2, "info": {...}}`, where `info` describes the session
as `opencode export` does. Each further line is a message. A generation is the form that version 1 (with all earlier
releases) or version 2 gives its messages. In generation 1 a message has its parts under `parts`.

What only the store shows is noted under `damage`, so that the lines alone give the same findings. `redact` relies on
that. A message's `damage` may have these keys:

    unreadable   A row of the message does not parse.
    missing      A row of the message is not in its table, or lies on a damaged page.
    dropped      Version 2 left the message out when it copied the session from version 1.
    unsent       So much is missing that the client sends nothing of the message.
    incomplete   No second copy was found, so some of the content is gone.

The header's `damage` may have `pages`, the tables that have a damaged page; `lost_rows`, the number of rows on those
pages that have no second copy; and `sequence`, if the counter of the session's events is behind.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterable
from io import BytesIO

import orjson

from ...adapter.rescue import as_line
from ...observations import observed
from ...storage import salvage
from ...storage.source import FileSource, Source
from ...values import Record, dig, total
from .detect import HEADER_KEY

FORMAT_VERSION = 1

_CLOCK_SLACK = 600  # seconds by which the clock of another machine may be ahead
_TEXT_IN_FRAGMENT = re.compile(rb'"text"\s*:\s*"((?:[^"\\]++|\\u[0-9a-fA-F]{4}|\\[^u])*+)')


def header_of(info: Record, generation: int, **facts: object) -> Record:
    """Facts that are empty are left out."""
    known = {key: value for key, value in facts.items() if value}
    return {HEADER_KEY: FORMAT_VERSION, "generation": generation, "info": info, **known}


def assembled(header: Record, messages: Iterable[Record]) -> Source:
    lines = BytesIO()
    lines.write(as_line(header))
    lines.writelines(map(as_line, messages))
    return FileSource(lines)


def mark(message: Record, *kinds: str) -> None:
    message["damage"] = {**message.get("damage", {}), **dict.fromkeys(kinds, True)}


def parsed(data: object) -> Record | None:
    """The object in a row or a file, as JavaScript parses it; None if JavaScript would find no object there."""
    if not isinstance(data, bytes):
        return None
    try:
        record = orjson.loads(data)
    except orjson.JSONDecodeError:
        return salvage.parse_leniently(0, 0, data, [])
    return record if isinstance(record, dict) else None


def surviving_text(data: object) -> str:
    """The text in a row that does not parse. Its end may be cut off."""
    if not isinstance(data, bytes) or not (found := _TEXT_IN_FRAGMENT.search(data.replace(b"\0", b""))):
        return ""
    return str(salvage.record_in(b'{"text":"%s"}' % found[1]).get("text", ""))


def created(message: Record) -> float:
    """In milliseconds since the epoch; 0 if the message does not say."""
    return total(dig(message, "time"), "created")


def is_in_future(milliseconds: float) -> bool:
    return _is_after_now(str(milliseconds))


@observed
def _is_after_now(milliseconds: str) -> bool:
    """The answer changes as time passes, so a stored result must ask again."""
    return float(milliseconds) / 1000 > time.time() + _CLOCK_SLACK


def in_order(messages: list[Record]) -> list[Record]:
    """Messages of generation 1, given in the order of their writing, in the order in which OpenCode sends them.

    A date in the future shows that the clock was wrong. The order of writing is then the only true one, so it is kept.
    """
    if is_in_future(max(map(created, messages), default=0)) or not all(map(created, messages)):
        return messages
    return sorted(messages, key=lambda message: (created(message), str(message.get("id"))))
