"""Rules that apply to several agents. Each agent has its own check for them."""

from __future__ import annotations

from .rule import Layer, Rule

MISSING_HEADER = Rule("missing-header", Layer.BYTES)
MISSING_FINAL_NEWLINE = Rule("missing-final-newline", Layer.BYTES)
TORN_DOCUMENT = Rule("torn-document", Layer.BYTES)
MIXED_SESSIONS = Rule("mixed-sessions", Layer.RECORDS)
MISSING_KEPT_ROWS = Rule("missing-kept-rows", Layer.GRAPH)
STALE_INDEX = Rule("stale-index", Layer.GRAPH)
EMPTY_TEXT = Rule("empty-text", Layer.REQUEST)
REPEATED_TOOL_ID = Rule("repeated-tool-id", Layer.REQUEST)
UNREADABLE_MEDIA = Rule("unreadable-media", Layer.REQUEST)
