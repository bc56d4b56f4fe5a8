"""A slash command that the model answered is a prompt, and so is its expansion: the text that it stands for."""

from __future__ import annotations

from ...core.entry import ASIDE, COMMAND, PROMPT, REPLY, SENT, Entry
from .flags import CAVEAT, META, SLASH

_REACH = 50  # rows


def promote_answered(entries: list[Entry]) -> None:
    for at, row in enumerate(entries):
        if row.flags & SLASH and _may_open_a_request(row, entries[max(0, at - _REACH) : at]):
            for part in _answered_request(row, entries[at + 1 : at + _REACH]):
                part.kind = PROMPT


def _may_open_a_request(row: Entry, earlier: list[Entry]) -> bool:
    """Whether a command or an expansion can be the start of what the user asked for.

    An expansion whose command is lost can be. An expansion that hangs from a prompt only adds to that prompt.
    """
    if not (before := next((other for other in reversed(earlier) if other.kind in SENT), None)):
        return True
    if row.kind == COMMAND:
        return not before.flags & CAVEAT
    return before.kind != PROMPT or all(other.id != row.parent for other in earlier)


def _answered_request(opening: Entry, following: list[Entry]) -> list[Entry]:
    """The rows of the request that begins here; none if nothing shows that they were meant for the model."""
    request, ids = [opening], {opening.id}
    for row in following:
        is_swapped_command = row.flags & SLASH and row.id == opening.parent
        if row.flags & (META | SLASH) == META and row.parent not in ids:
            break  # the client's note follows a row that is lost, such as the output of a local command
        if row.flags & META or is_swapped_command:
            request.append(row)
        elif row.kind in SENT and row.flags & ASIDE == opening.flags & ASIDE:
            if _begins_a_reply(row, following):
                return request
            break
        ids.add(row.id)
    # The reply is lost, or never came. Only a command that is meant for the model has an expansion.
    expansions = (row for row in following if row.flags & SLASH and row.flags & META)
    is_expanded = opening.kind == COMMAND and any(row in request or row.parent == opening.id for row in expansions)
    return request if is_expanded else []


def _begins_a_reply(row: Entry, following: list[Entry]) -> bool:
    """The first row of a reply may be blank, and is then read as a notice."""
    if row.kind == REPLY or not row.reply:
        return row.kind == REPLY
    return any(other.kind == REPLY and other.reply == row.reply for other in following)
