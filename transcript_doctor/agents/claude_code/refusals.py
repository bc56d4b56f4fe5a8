"""All that the API refuses in what resume sends. The content rules share this one pass over the suspect rows."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.entry import REPLY, Entry
from . import reasons, refused_blocks, refused_media, server_tools, tool_ids
from .editor import BlockChange, ClaudeEditor
from .flags import SUSPECT
from .outgoing import Outgoing
from .parts import Part, parts
from .reasons import Refused
from .session import ClaudeSession
from .shapes import is_tool_id


def refusals(outgoing: Outgoing) -> list[Refused]:
    suspects = [row for row in outgoing.rows if row.flags & SUSPECT]
    if outgoing.goes_to_claude:
        return [*_in_blocks(outgoing, suspects), *_in_tool_ids(outgoing, suspects)]
    large = [row for row in suspects if row.size > refused_media.MAX_IMAGE]
    return [each for each in _in_blocks(outgoing, large) if each.reason.is_the_clients]


def _in_blocks(outgoing: Outgoing, suspects: list[Entry]) -> Iterator[Refused]:
    session = outgoing.session
    in_company = refused_blocks.in_company(outgoing.rows)
    removed_tools = {tool for error in outgoing.errors for tool in error.tools}
    changes: list[BlockChange] = []
    media: list[refused_media.Media] = []
    server_parts: list[Part] = []
    for row in suspects:
        record = session.record(row)
        changes += refused_blocks.in_row(row, record, row in in_company)
        for part in parts(row, record):
            if examined := refused_media.examine(part):
                media.append(examined)
            elif server_tools.is_server_part(part):
                server_parts.append(part)
            if removed_tools:
                changes += refused_blocks.removed_tools(part, removed_tools)
    changes += refused_media.in_request(session, outgoing.rows, media)
    usable = []
    for call, result in server_tools.pairs(server_parts):
        if removals := server_tools.unusable(call, result):
            changes += removals
        elif call:
            usable.append((call.row, result.row))
    yield from _grouped(session, [*changes, *_named_by_the_last_error(outgoing, changes)])
    yield from server_tools.split(outgoing.analysis, usable, bool(outgoing.errors))


def _named_by_the_last_error(outgoing: Outgoing, known: list[BlockChange]) -> Iterator[BlockChange]:
    """The error's numbers are less sure than a look at the blocks, so they count only where that found nothing."""
    for error in outgoing.errors[:1]:
        rules = {change.reason.rule for change in known}
        yield from refused_blocks.named_key(outgoing.session, outgoing.rows, error)
        if reasons.UNSIGNED_THINKING not in rules:
            yield from refused_blocks.named_thinking(outgoing.session, outgoing.rows, error)
        if reasons.UNREADABLE_MEDIA not in rules:
            yield from refused_media.named_media(outgoing.session, outgoing.rows, error)


def _grouped(session: ClaudeSession, changes: list[BlockChange]) -> Iterator[Refused]:
    """One for each reason and row. The size of the request is one matter, whichever rows must shrink."""
    groups: dict[tuple[reasons.Reason, Entry | None], list[BlockChange]] = {}
    for change in changes:
        row = None if change.reason == reasons.REQUEST_BYTES else change.reported_at or change.row
        groups.setdefault((change.reason, row), []).append(change)
    editor = ClaudeEditor(session)
    for (reason, row), group in groups.items():
        yield Refused(reason, row or group[0].row, editor.fix_blocks(group))


def _in_tool_ids(outgoing: Outgoing, suspects: list[Entry]) -> Iterator[Refused]:
    malformed = {tool for row in suspects if row.kind == REPLY for tool in row.tools if not is_tool_id(tool)}
    for exchange in tool_ids.exchanges(outgoing.session, outgoing.rows, malformed) if malformed else ():
        yield Refused(reasons.BAD_TOOL_ID, exchange.call.row, tool_ids.renaming(outgoing.session, exchange))
