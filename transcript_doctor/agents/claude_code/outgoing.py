"""What resume sends, and to whom."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from ...adapter.apis import Api
from ...adapter.loader import Client, Resumed
from ...analysis.loss import Analysis
from ...core.entry import REPLY, Entry, by_position
from .api_errors import standing_refusals
from .parts import is_by_claude
from .requests import api_of
from .session import ClaudeSession


class Outgoing:
    def __init__(self, analysis: Analysis) -> None:
        assert isinstance(analysis.session, ClaudeSession)
        self.analysis = analysis
        self.session = analysis.session
        self.errors = standing_refusals(self.session, analysis.history.chain)

    @cached_property
    def api(self) -> Api:
        return api_of(self.session, self.analysis.history.chain)

    @cached_property
    def senders(self) -> list[tuple[Client, set[Entry]]]:
        """Each release with the rows that it sends. A release that sends the same as the one before it is left out."""
        senders = []
        previous: Resumed | None = None
        for resumed, _ in self.analysis.once_readable:
            if not previous or (previous.rows, previous.left_out) != (resumed.rows, resumed.left_out):
                senders.append((resumed.client, set(self.analysis.counted(resumed.rows)).difference(resumed.left_out)))
            previous = resumed
        return senders

    @cached_property
    def rows(self) -> Sequence[Entry]:
        """The rows that any release sends: first the newest release's request, then the rows that only others send."""
        rows = dict.fromkeys(self.analysis.counted(self.analysis.once_readable[-1].resumed.rows))
        return [*rows, *sorted({row for _, sent in self.senders for row in sent if row not in rows}, key=by_position)]

    @cached_property
    def goes_to_claude(self) -> bool:
        """Other providers take what Claude's API refuses, so a session that uses one of them is not judged."""
        last = next((row for row in reversed(self.analysis.history.chain) if row.kind == REPLY), None)
        return not last or bool(self.errors) or is_by_claude(self.session.record(last))
