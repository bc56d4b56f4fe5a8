"""All that the API refuses in what resume sends. The content rules share this one pass over the suspect rows."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.entry import Entry
from ...lint.request.breaches import fix_for
from ...lint.request.calls import malformed_calls
from ...lint.request.checks import OVERSIZED_REQUEST
from ...lint.shared import UNREADABLE_MEDIA
from . import reasons, refused_blocks, refused_media, server_tools
from .editor import BlockChange, ClaudeEditor
from .flags import SUSPECT
from .outgoing import Outgoing
from .parts import Part, parts
from .reasons import Refused
from .session import ClaudeSession


def refusals(outgoing: Outgoing) -> list[Refused]:
    suspects = [row for row in outgoing.rows if row.flags & SUSPECT]
    if outgoing.goes_to_claude:
        return [*_in_blocks(outgoing, suspects), *_in_tool_calls(outgoing, suspects)]
    large = [row for row in suspects if row.size > outgoing.api.image_bytes]
    return [each for each in _in_blocks(outgoing, large) if each.reason.is_client_limit]


def _in_blocks(outgoing: Outgoing, suspects: list[Entry]) -> Iterator[Refused]:
    session = outgoing.session
    merged = refused_blocks.rows_sharing_a_message(outgoing.rows)
    removed_tools = {tool for error in outgoing.errors for tool in error.tools}
    changes: list[BlockChange] = []
    media: list[refused_media.Media] = []
    server_parts: list[Part] = []
    for row in suspects:
        record = session.record(row)
        changes += refused_blocks.in_row(row, record, row in merged)
        for part in parts(row, record):
            if examined := refused_media.examine(part, outgoing.api):
                media.append(examined)
            elif server_tools.is_server_part(part):
                server_parts.append(part)
            if removed_tools:
                changes += refused_blocks.removed_tools(part, removed_tools)
    changes += refused_media.in_request(session, outgoing.rows, media, outgoing.api)
    usable = []
    for call, result in server_tools.pairs(server_parts):
        if removals := server_tools.unusable(call, result):
            changes += removals
        elif call:
            usable.append((call.row, result.row))
    yield from _grouped(session, [*changes, *_named_by_the_last_error(outgoing, changes)])
    yield from server_tools.split(outgoing.analysis, usable, bool(outgoing.errors))


def _named_by_the_last_error(outgoing: Outgoing, known: list[BlockChange]) -> Iterator[BlockChange]:
    """The position that an error names can be off, so it is used only where examining the blocks found nothing."""
    for error in outgoing.errors[:1]:
        rules = {change.reason.rule for change in known}
        yield from refused_blocks.named_key(outgoing.session, outgoing.rows, error)
        if reasons.UNSIGNED_THINKING not in rules:
            yield from refused_blocks.named_thinking(outgoing.session, outgoing.rows, error)
        if UNREADABLE_MEDIA not in rules:
            yield from refused_media.named_media(outgoing.session, outgoing.rows, error, outgoing.api)


def _grouped(session: ClaudeSession, changes: list[BlockChange]) -> Iterator[Refused]:
    """One finding for each reason and row, but only one for an oversized request, however many rows must shrink."""
    groups: dict[tuple[reasons.Reason, Entry | None], list[BlockChange]] = {}
    for change in changes:
        row = None if change.reason.rule == OVERSIZED_REQUEST else change.reported_at or change.row
        groups.setdefault((change.reason, row), []).append(change)
    editor = ClaudeEditor(session)
    for (reason, row), group in groups.items():
        yield Refused(reason, row or group[0].row, editor.fix_blocks(group))


def _in_tool_calls(outgoing: Outgoing, suspects: list[Entry]) -> Iterator[Refused]:
    analysis = outgoing.analysis
    for breach in malformed_calls(analysis, outgoing.rows, suspects, outgoing.api):
        yield Refused(reasons.FOR_DEFECT[breach.defect], breach.row, fix_for(analysis.editor, [breach]))
