"""What a single record says. Titles and search need no more than this, so they analyse nothing."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..adapter.agent import Agent
from ..adapter.authorship import TellsAuthors
from ..core.blocks import Block
from ..values import Record

COMMAND_LINE = "command"  # the name of a user's text block that is a command for the client or for the shell


def attributed(agent: Agent[Any], record: Record, stored: list[Block] | None = None) -> list[Block]:
    """The record's blocks, each with its true author as its role. Pass the stored blocks if they are at hand."""
    blocks = agent.blocks(record) if stored is None else stored
    return agent.attributed(record, blocks) if isinstance(agent, TellsAuthors) else blocks


def typed_text(blocks: Iterable[Block]) -> str:
    """What the user typed, among attributed blocks."""
    return "\n".join(block.text for block in blocks if block.kind == "text" and block.role == "user")


def searchable_text(agent: Agent[Any], record: Record) -> str:
    """The record's prompts and replies, without thinking, tool calls, their results or the client's own text."""
    blocks = attributed(agent, record)
    return "\n".join(block.text for block in blocks if block.kind == "text" and block.role in ("user", "assistant"))
