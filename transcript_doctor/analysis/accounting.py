"""Account for the messages that the intended history does not hold.

Every message is resumed, discarded on purpose, or lost. `Analysis` settles that for the intended history. This module
finds the losses outside it: messages that fit nowhere, and messages of which only a fragment is left.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from operator import attrgetter

from ..adapter.abilities import RecognisesTornMessages
from ..core.entry import ASIDE, FRESH, MESSAGES, PROMPT, REPLY, THINKING, Entry, by_position
from ..storage import salvage
from .branches import SideBranch, surroundings
from .loss import Analysis

_FRAGMENT_BYTES = 1 << 16  # A record says what it is near its start, so a longer fragment is not read to its end.


def unplaced_branches(analysis: Analysis) -> list[SideBranch]:
    """The side branches that are attached to nothing, and that no rewind, compaction or new start explains.

    Ask for the result with `analysis.once`.
    """
    if not (roots := _detached_roots(analysis)):
        return []
    branches = analysis.once(surroundings).branches
    unplaced = []
    discarded = {row for branch in branches if branch.fork for row in branch.messages}
    for branch in branches:
        if branch.root not in roots:
            continue
        if _was_discarded(analysis, branch, discarded):
            discarded.update(branch.messages)
        elif any(row.kind in (PROMPT, REPLY) and not row.flags & THINKING for row in branch.messages):
            unplaced.append(branch)
    return unplaced


def unplaced_messages(analysis: Analysis) -> set[Entry]:
    """The messages of all the unplaced branches. They count as lost, not as discarded."""
    return {row for branch in analysis.once(unplaced_branches) for row in branch.messages}


def count_intended(analysis: Analysis) -> int:
    """How many messages a resume ought to load: the intended history, and the lost messages that fit nowhere in it."""
    if unplaced := analysis.once(unplaced_messages):  # A branch that some client resumes is a rival, not a loss.
        unplaced = unplaced.difference(*(loss.resumed.rows for loss in analysis.as_written))
    return len(analysis.messages) + len(unplaced)


def _detached_roots(analysis: Analysis) -> set[Entry]:
    """The rows off the chain that have no parent in the file, and that were written after the conversation began.

    Older rows belong to an earlier start. If a broken link cuts them off, the walk has reported that link. They count
    only if the conversation begins at a missing parent for which the walk found no row at all.
    """
    graph, history = analysis.graph, analysis.history
    if not (history.chain and analysis.session.agent.parent_key):
        return set()
    first = history.chain[0]
    is_start_lost = _begins_at_an_unexplained_break(analysis)
    return {
        row
        for row in history.side_rows
        if row.parent not in graph.by_id
        and not row.flags & (ASIDE | FRESH)
        and (is_start_lost or row.start > first.start or "" < first.time < row.time)
    }


def _begins_at_an_unexplained_break(analysis: Analysis) -> bool:
    history = analysis.history
    first = history.chain[0]
    if first.parent is None or first.parent in analysis.graph.by_id:
        return False
    is_reported = any(relink.row is first for relink in history.rejected_relinks)
    return not is_reported and not any(row.flags & FRESH for row in history.chain)


def _was_discarded(analysis: Analysis, branch: SideBranch, discarded: set[Entry]) -> bool:
    """Whether the file shows that the user left this detached branch on purpose."""
    graph, root, opening = analysis.graph, branch.root, branch.messages[0]
    first = next(iter(analysis.messages), root)
    if root.start < first.start and graph.restarts_between(opening, first):
        return True
    # The walk has weighed the branch and taken it for a rewound one, which has a warning of its own.
    if not analysis.once(_rejected_branch_openings).isdisjoint(branch.messages):
        return True
    if opening.kind == PROMPT and _is_sibling_of_the_chain(analysis, root):
        return True
    # A broken link inside a rewound branch costs nothing, since the whole branch was discarded.
    messages = analysis.once(_messages_in_file_order)
    at = bisect_left(messages, opening.start, key=by_position)
    if at and messages[at - 1] in discarded:
        return True
    # A prompt that was sent again says nothing that the conversation lacks.
    is_lone = len(branch.messages) == 1
    neighbours = (row for row in messages[max(0, at - 1) : at + 2] if row in analysis.chain_index)
    return is_lone and any(analysis.session.same_content(opening, row) for row in neighbours)


def _rejected_branch_openings(analysis: Analysis) -> set[Entry | None]:
    return {relink.evidence for relink in analysis.history.rejected_relinks}


def _is_sibling_of_the_chain(analysis: Analysis, root: Entry) -> bool:
    """Whether a row of the conversation names the same missing parent, which is the shape that a rewind leaves."""
    if root.parent is None:
        # Some clients let the user start again from the top, and then return to the first branch.
        return not analysis.loader.rewinds_only_to_prompts
    return root.parent in analysis.once(_missing_parents_of_the_chain)


def _missing_parents_of_the_chain(analysis: Analysis) -> set[str | None]:
    return {row.parent for row in analysis.history.chain if row.parent not in analysis.graph.by_id}


def _messages_in_file_order(analysis: Analysis) -> list[Entry]:
    return [row for row in analysis.graph.main if row.kind in MESSAGES]


def torn_messages(analysis: Analysis) -> set[int]:
    """The offsets of the bad lines whose fragments show that they held a message of the intended conversation.

    Ask for the result with `analysis.once`.
    """
    if not isinstance(loader := analysis.loader, RecognisesTornMessages):
        return set()
    offsets = set()
    for bad in analysis.session.bad_lines:
        for fragment in _fragments(analysis, bad):
            if loader.message_mark.search(fragment) and not is_amid_discarded(analysis, bad.line):
                neighbours = map(analysis.session.raw, _messages_around(analysis, bad.line))
                if not any(raw.startswith(fragment) for raw in neighbours):  # Otherwise the row was written again.
                    offsets.add(bad.start)
    return offsets


def is_amid_discarded(analysis: Analysis, line: int) -> bool:
    """Whether the messages on both sides of the line were discarded.

    If so, a message on that line was discarded too.
    """
    neighbours = _messages_around(analysis, line)
    return bool(neighbours) and neighbours[-1].line >= line and analysis.once(_intended).isdisjoint(neighbours)


def _messages_around(analysis: Analysis, line: int) -> list[Entry]:
    """The last message before the line and the first from it on, as far as there are any."""
    messages = analysis.once(_messages_in_file_order)
    at = bisect_left(messages, line, key=attrgetter("line"))
    return messages[max(0, at - 1) : at + 1]


def _intended(analysis: Analysis) -> set[Entry]:
    return set(analysis.messages)


def _fragments(analysis: Analysis, bad: salvage.BadLine) -> Iterator[bytes]:
    """Each piece of a record on a bad line. A zeroed block leaves pieces of two records."""
    for start, end in bad.gaps() if bad.kind in (salvage.TORN, salvage.MALFORMED) else ():
        for piece in re.finditer(rb"[^\0\r\n]+", analysis.session.source.read(start, end)):
            yield piece[0][:_FRAGMENT_BYTES]
