"""What resume sends, and all in it that the API refuses. The content rules share this one pass."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from ...analysis.loss import Analysis
from ...core.entry import NOTICE, REPLY, Entry, by_position
from ...core.loader import Client
from . import reasons, refused_blocks, refused_media, server_tools, tool_ids
from .api_errors import standing_refusals
from .editor import BlockChange, ClaudeEditor
from .flags import SUSPECT
from .parts import Part, is_by_claude, parts
from .reasons import Refused
from .session import ClaudeSession
from .shapes import is_tool_id


class Outgoing:
    def __init__(self, analysis: Analysis) -> None:
        assert isinstance(analysis.session, ClaudeSession)
        self.analysis = analysis
        self.session = analysis.session
        self.errors = standing_refusals(self.session, analysis.history.chain)

    @cached_property
    def senders(self) -> list[tuple[Client, set[Entry]]]:
        """The rows that each client sends, listed only where they differ from the client's before."""
        senders, previous = [], None
        for resumed, _ in self.analysis.once_readable:
            if previous != (previous := (resumed.rows, resumed.left_out)):
                rows = set(self.analysis.counted(resumed.rows)).difference(resumed.left_out)
                senders.append((resumed.client, rows))
        return senders

    @cached_property
    def rows(self) -> Sequence[Entry]:
        """All that any client sends: the newest one's request, and then the rest."""
        rows = dict.fromkeys(self.analysis.counted(self.analysis.once_readable[-1].resumed.rows))
        return [*rows, *sorted({row for _, sent in self.senders for row in sent if row not in rows}, key=by_position)]

    @cached_property
    def goes_to_claude(self) -> bool:
        """Other providers take what Claude's API refuses, so a session that is with one of them is left in peace."""
        last = next((row for row in reversed(self.analysis.history.chain) if row.kind == REPLY), None)
        return not last or bool(self.errors) or is_by_claude(self.session.record(last))

    @cached_property
    def refused(self) -> list[Refused]:
        if not (self.session.has_suspects or self.errors):
            return []
        found = list(self._find())
        return found if self.goes_to_claude else [each for each in found if each.reason.is_the_clients]

    def _find(self) -> Iterator[Refused]:
        session = self.session
        suspects = [row for row in self.rows if row.flags & SUSPECT]
        if not self.goes_to_claude:
            suspects = [row for row in suspects if row.size > refused_media.MAX_IMAGE]
        replies_with_content = {row.reply for row in self.rows if row.kind != NOTICE} - {None} if suspects else set()
        removed_tools = {tool for error in self.errors for tool in error.tools}
        changes: list[BlockChange] = []
        media: list[refused_media.Media] = []
        server_parts: list[Part] = []
        for row in suspects:
            record = session.record(row)
            changes += refused_blocks.in_row(row, record, replies_with_content)
            for part in parts(row, record):
                if examined := refused_media.examine(part):
                    media.append(examined)
                elif server_tools.is_server_part(part):
                    server_parts.append(part)
                if removed_tools:
                    changes += refused_blocks.removed_tools(part, removed_tools)
        changes += refused_media.in_request(session, self.rows, media)
        usable = []
        for call, result in server_tools.pairs(server_parts):
            changes += (removals := server_tools.unusable(call, result))
            if call and not removals:
                usable.append((call.row, result.row))
        yield from self._grouped([*changes, *self._named(changes)])
        yield from server_tools.split(self.analysis, usable, bool(self.errors))
        malformed = {tool for row in suspects if row.kind == REPLY for tool in row.tools if not is_tool_id(tool)}
        for exchange in tool_ids.exchanges(session, self.rows, malformed) if malformed else ():
            yield Refused(reasons.BAD_TOOL_ID, exchange.call.row, tool_ids.renaming(session, exchange))

    def _named(self, known: list[BlockChange]) -> Iterator[BlockChange]:
        """What the last error names. Its numbers are less sure than a look at the block, so that comes first."""
        for error in self.errors[:1]:
            rules = {change.reason.rule for change in known}
            yield from refused_blocks.named_key(self.session, self.rows, error)
            if reasons.UNSIGNED_THINKING not in rules:
                yield from refused_blocks.named_thinking(self.session, self.rows, error)
            if reasons.UNREADABLE_MEDIA not in rules:
                yield from refused_media.named_media(self.session, self.rows, error)

    def _grouped(self, changes: list[BlockChange]) -> Iterator[Refused]:
        """One for each reason and row. The size of the request is one matter, whichever rows must shrink."""
        groups: dict[tuple[reasons.Reason, Entry | None], list[BlockChange]] = {}
        for change in changes:
            row = None if change.reason == reasons.REQUEST_BYTES else change.reported_at or change.row
            groups.setdefault((change.reason, row), []).append(change)
        editor = ClaudeEditor(self.session)
        for (reason, row), group in groups.items():
            yield Refused(reason, row or group[0].row, editor.fix_blocks(group))
