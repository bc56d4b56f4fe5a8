"""Rewinds that a client writes as rows of their own. Each such agent has its own check."""

from __future__ import annotations

from .rule import Layer, Rule

# The rule is in the BYTES layer so that it runs before repair removes torn lines, which are its best evidence.
BROKEN_REWIND = Rule("broken-rewind", Layer.BYTES)

EXPORT_DISCARDED = ("export", "--only", "discarded")
