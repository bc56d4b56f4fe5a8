"""Rewinds that a client writes as rows of their own. Each such agent has its own check."""

from __future__ import annotations

from .rule import Layer, Rule

# In the layer of bytes, because a torn line is its best evidence, and repair removes those first.
BROKEN_REWIND = Rule("broken-rewind", Layer.BYTES)
