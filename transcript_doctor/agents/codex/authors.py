"""Who wrote what in Codex's items. `items.py` already knows the messages that are wholly the client's."""

from __future__ import annotations

import re

from ...adapter.authorship import TellsAuthors
from ...conversation.inserts import Inserts, by_client, command_line
from ...core.blocks import Block
from ...values import Record

_INSERTS = Inserts(
    tags={
        "in-app-browser-context": "editor context",
        "app-context": "editor context",
        "user_action": "notification",
        "heartbeat": "notification",
        "codex_delegation": "message from another agent",
    },
    openings={
        r"(?:# .*?\n)?## My request(?: for Codex)?:": "editor context",
        r"(?:<image(?: name=[^<>]*)?>|</image>)\s*\Z": "note on an image",
        r"Warning: (?:apply_patch was requested via|The maximum number of unified exec processes).*": "reminder",
    },
)
_NAMES = {
    "<environment_context>": "environment",
    "<skill>": "skill",
    "<turn_aborted>": "interruption",
    "<subagent_notification>": "notification",
}
_SHELL_COMMAND = r"\s*<user_shell_command>\s*<command>(.*?)</command>(.*)</user_shell_command>\s*"


class CodexAuthors(TellsAuthors):
    def attributed(self, record: Record, blocks: list[Block]) -> list[Block]:
        return _INSERTS.separated(part for block in blocks for part in _named(block))


def _named(block: Block) -> list[Block]:
    if block.role != "system" or block.kind != "text":
        return [block]
    if "</user_shell_command>" in block.text[-100:] and (shell := re.fullmatch(_SHELL_COMMAND, block.text, re.DOTALL)):
        return [command_line(block, f"! {shell[1].strip()}"), by_client(block, "command output", shell[2].strip())]
    opening = block.text.lstrip()
    return [by_client(block, next((name for tag, name in _NAMES.items() if opening.startswith(tag)), "instructions"))]
