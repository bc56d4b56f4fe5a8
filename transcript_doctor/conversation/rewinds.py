"""Rewinds among the turns that a summary replaced. The analysis has no need to follow history that far back."""

from __future__ import annotations

from itertools import pairwise

from ..core.entry import MESSAGES, PROMPT, SUMMARY, Entry


def rewound(rows: list[Entry]) -> set[Entry]:
    """The messages below each prompt that a later prompt took the place of. `rows` are in file order."""
    nearest: dict[str | None, Entry | None] = {}  # by a row's id, the row itself or the message above it
    parents: dict[Entry, Entry | None] = {}
    for row in rows:
        if row.kind in MESSAGES:
            parents[row] = nearest.get(row.parent)
        nearest[row.id] = row if row.kind in MESSAGES else nearest.get(row.parent)
    # Whatever led up to a summary was not rewound, even if another terminal wrote a later prompt beside it.
    summarised: set[Entry] = set()
    for last in (message for message, following in pairwise(parents) if following.kind == SUMMARY):
        ancestor: Entry | None = last
        while ancestor and ancestor not in summarised:
            summarised.add(ancestor)
            ancestor = parents[ancestor]
    last_prompts = {parent: message for message, parent in parents.items() if message.kind == PROMPT}
    abandoned: set[Entry] = set()
    for message, parent in parents.items():
        is_superseded = parent is not None and message.kind == PROMPT and last_prompts[parent] is not message
        if (is_superseded or parent in abandoned) and message not in summarised:
            abandoned.add(message)
    return abandoned
