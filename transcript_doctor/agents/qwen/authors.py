"""Who wrote what in Qwen Code's rows."""

from __future__ import annotations

from ...adapter.authorship import TellsAuthors
from ...adapter.genai_parts import part_blocks
from ...conversation.genai_inserts import EDITOR_CONTEXT, REFERENCED_FILES, with_shell_commands
from ...conversation.inserts import Inserts, by_client, expanded_from, is_typed
from ...core.blocks import Block
from ...values import Record, dig, string

_MID_TURN = "[User message received during tool execution]:"
_DISPLAY_TEXT = ("systemPayload", "displayText")
_INSERTS = Inserts(
    tags={
        "system-reminder": "reminder",
        "qwen:user-prompt-submit-context": "hook output",
        "task-notification": "notification",
    },
    openings={**EDITOR_CONTEXT, r"Base directory for this skill: .*": "skill"},
    endings=REFERENCED_FILES,
)


class QwenAuthors(TellsAuthors):
    def attributed(self, record: Record, blocks: list[Block]) -> list[Block]:
        is_result = record.get("type") == "tool_result"
        sent = _INSERTS.separated(with_shell_commands([_unwrapped(block, is_result) for block in blocks]))
        if not any(map(is_typed, blocks)):
            return sent
        return expanded_from(part_blocks(string(dig(record, *_DISPLAY_TEXT)), "user", _DISPLAY_TEXT), sent)


def _unwrapped(block: Block, is_in_result: bool) -> Block:
    """A prompt that was typed in mid-turn has a prefix. Other text beside a tool's result is the client's."""
    if not is_typed(block):
        return block
    if (text := block.text.lstrip()).startswith(_MID_TURN):
        return block._replace(text=text.removeprefix(_MID_TURN).lstrip())
    return by_client(block, "reminder") if is_in_result else block
