"""Who wrote what in pi's rows."""

from __future__ import annotations

import re

from ...adapter.authorship import TellsAuthors
from ...conversation.inserts import Inserts, by_client, command_line
from ...core.blocks import Block
from ...values import Record, dig

_INSERTS = Inserts(
    openings={
        r'<skill name="[^"\n]+" location="[^"\n]+">\n.*?\n</skill>': "skill",
        r'<file name="[^"\n]+">.*?</file>': "attached file",
    }
)


class PiAuthors(TellsAuthors):
    def attributed(self, record: Record, blocks: list[Block]) -> list[Block]:
        if dig(record, "message", "role") == "bashExecution":
            return [
                command_line(block, f"! {block.text}")
                if "command" in block.path
                else by_client(block, "command output")
                for block in blocks
            ]
        return [part for block in _INSERTS.separated(blocks) for part in _with_its_command(block)]


def _with_its_command(block: Block) -> list[Block]:
    """pi stores a skill's text in place of the command that the user typed."""
    skill = re.match(r'<skill name="([^"]+)"', block.text) if (block.role, block.name) == ("system", "skill") else None
    return [command_line(block, f"/skill:{skill[1]}"), block] if skill else [block]
