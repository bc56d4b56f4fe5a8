"""Text that Gemini CLI inserts into a conversation. Qwen Code, a fork of it, inserts the same."""

from __future__ import annotations

from ..core.blocks import Block
from .inserts import by_client, command_line, is_typed

EDITOR_CONTEXT = {
    r"Here is (?:a summary of changes in )?the user's (?:current )?editor context.*?\n```(?!\w)": "editor context"
}
REFERENCED_FILES = {"--- Content from referenced files ---": "attached file"}

_BEFORE_COMMAND = "I ran the following shell command:\n```sh\n"
_AFTER_COMMAND = "\n```\n\nThis produced the following result:\n"


def with_shell_commands(blocks: list[Block]) -> list[Block]:
    """A command that the user ran with `!` is stored as a sentence in the user's voice, with its output."""
    parts = []
    for block in blocks:
        if is_typed(block) and block.text.startswith(_BEFORE_COMMAND) and _AFTER_COMMAND in block.text:
            command, _, output = block.text.removeprefix(_BEFORE_COMMAND).partition(_AFTER_COMMAND)
            parts += [command_line(block, f"! {command}"), by_client(block, "command output", output)]
        else:
            parts.append(block)
    return parts
