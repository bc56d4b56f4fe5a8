"""Who wrote what in Gemini CLI's messages."""

from __future__ import annotations

from ...adapter.authorship import TellsAuthors
from ...adapter.genai_parts import part_blocks
from ...conversation.genai_inserts import EDITOR_CONTEXT, REFERENCED_FILES, with_shell_commands
from ...conversation.inserts import Inserts, all_by_client, expanded_from
from ...core.blocks import Block
from ...values import Record

_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"  # in the model's voice, after a summary
_INSERTS = Inserts(
    tags={"session_context": "environment", "hook_context": "hook output"},
    openings={
        **EDITOR_CONTEXT,
        r"<state_snapshot>.*": "summary",
        r"System: (?:Potential loop detected|Please continue)\..*": "reminder",
        r"This is the Gemini CLI\. We are setting up the context for our chat\..*": "environment",
    },
    endings=REFERENCED_FILES,
)


class GeminiAuthors(TellsAuthors):
    def attributed(self, record: Record, blocks: list[Block]) -> list[Block]:
        if record.get("type") != "user":
            is_placeholder = [block.text for block in blocks] == [_ACKNOWLEDGEMENT]
            return all_by_client(blocks, "placeholder") if is_placeholder else blocks
        if blocks and blocks[0].text.lstrip().startswith("<hook_context>"):  # a typed prompt may follow a hook's output
            blocks = part_blocks(record.get("content"), "user", ("content",))
        sent = _INSERTS.separated(with_shell_commands(blocks))
        return expanded_from(part_blocks(record.get("displayContent"), "user", ("displayContent",)), sent)
