"""The flags that only Claude Code's entries have."""

from __future__ import annotations

from ...core.entry import FIRST_FORMAT_FLAG

TURN = FIRST_FORMAT_FLAG  # a `user` or `assistant` row
EPHEMERAL = TURN << 1  # progress that even the oldest release does not load
UNKNOWN = TURN << 2  # a chained row of a type that no modelled release knows
REFORMATTED = TURN << 3  # the line does not begin as the client writes it
META = TURN << 4  # a user message that the client wrote
SUSPECT = TURN << 5  # the API may refuse the row's content, so the content rules must read it again
STRIPS_THINKING = TURN << 6  # the client's note to itself that the thinking before it was refused
SLASH = TURN << 7  # a slash command, or the text that one stands for
CAVEAT = TURN << 8  # tells the model not to answer the command that follows
