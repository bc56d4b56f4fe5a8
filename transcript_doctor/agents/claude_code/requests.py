"""Claude Code's API, and how it records a failed request."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ...adapter.apis import MIB, Api, host_of_claude
from ...adapter.requests import FailedRequest, SendsRequests, last_of
from ...core.entry import COMMAND, ERROR, NOTICE, REPLY, Entry
from ...patterns import lazy_pattern
from ...values import dig, string
from .api_errors import message_rows
from .session import ClaudeSession

_LARGEST_IMAGE = 5 * MIB  # The client refuses a larger one by itself, whichever provider it talks to.
# A compaction is a request too. The client records its failure as the output of the command.
_FAILED_COMPACTION = lazy_pattern(r"<local-command-stderr>[^<]{0,20}Error during compaction: (?:Error: )?([^<]*)")


def api_of(session: ClaudeSession, chain: Sequence[Entry]) -> Api:
    reply = last_of(chain, REPLY)
    model = string(dig(session.record(reply), "message", "model")) if reply else ""
    return host_of_claude(model, string(reply and reply.reply))._replace(image_bytes=_LARGEST_IMAGE)


def _output_of(session: ClaudeSession, row: Entry) -> str:
    return string(session.record(row).get("content")) or session.text(row)


class ClaudeRequests(SendsRequests[ClaudeSession]):
    """What the client heals depends on its release, so that is in `reasons.py`."""

    def api(self, session: ClaudeSession, chain: Sequence[Entry]) -> Api:
        return api_of(session, chain)

    def failed_requests(self, session: ClaudeSession, unanswered: Sequence[Entry]) -> Iterator[FailedRequest]:
        for row in unanswered:
            if row.kind == ERROR:
                record = session.record(row)
                message = string(dig(record, "apiErrorParams", "server_message")) or session.text(row)
                yield FailedRequest(
                    row.line, row.start, message, record.get("apiErrorStatus"), string(record.get("error"))
                )
            elif row.kind in (COMMAND, NOTICE) and (found := _FAILED_COMPACTION.match(_output_of(session, row))):
                yield FailedRequest(row.line, row.start, found[1])

    def row_named_in(self, complaint: str, sent: Sequence[Entry]) -> Entry | None:
        found = re.search(r"messages[.\[](\d{1,9})", complaint)
        return next(iter(message_rows(sent, int(found[1]))), None) if found else None
