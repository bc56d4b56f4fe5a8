"""Who wrote what in Claude Code's rows. Much of what it stores in the user's voice is its own text."""

from __future__ import annotations

import re

from ...adapter.authorship import TellsAuthors
from ...conversation.inserts import Inserts, all_by_client, by_client, command_line, is_typed
from ...core.blocks import Block, content_blocks
from ...values import Record, dig

_INSERTS = Inserts(
    tags={
        "system-reminder": "reminder",
        "ide_opened_file": "editor context",
        "ide_selection": "editor context",
        "ide_diagnostics": "editor context",
        "local-command-caveat": "reminder",
        "local-command-stdout": "command output",
        "local-command-stderr": "command output",
        "bash-stdout": "command output",
        "bash-stderr": "command output",
        "bash-exit-code": "command output",
        "user-prompt-submit-hook": "hook output",
        "session-start-hook": "hook output",
        "post-tool-use-hook": "hook output",
        "teammate-message": "message from another agent",
        "cross-session-message": "message from another agent",
        "system_instruction": "instructions",
        "tick": "notification",
    },
    openings={
        r"<(?:task|bash|agent)-notification>.*": "notification",  # a line on where the output lies follows the element
        r"\[Request interrupted by user[^\]\n]*\]": "interruption",
        r"\[Image(?:: source| source|: original)[^\]\n]*\]": "note on an image",
        r"Base directory for this skill: .*": "skill",
        r"This session is being continued from a previous conversation that ran out of context\..*": "summary",
    },
)
_ORIGINS = {
    "task-notification": "notification",
    "auto-continuation": "notification",
    "coordinator": "message from another agent",
    "peer": "message from another agent",
}
_COMMAND_TAGS = ("<command-name>", "<command-message>")
_PREFIXES = {"bash-input": "!", "user-memory-input": "#"}  # what the user types to begin each kind of input
_REJECTION, _FEEDBACK = "The user doesn't want to proceed with this tool use.", "the user said:\n"


class ClaudeAuthors(TellsAuthors):
    def attributed(self, record: Record, blocks: list[Block]) -> list[Block]:
        if record.get("type") == "queue-operation":
            is_added = record.get("operation") == "enqueue"
            return _prompt(content_blocks(record.get("content"), "user", ("content",))) if is_added else []
        if dig(record, "attachment", "type") == "queued_command":
            queued = record["attachment"]
            return _in_users_voice(queued, content_blocks(queued.get("prompt"), "user", ("attachment", "prompt")))
        if record.get("subtype") == "local_command":
            return [part for block in blocks for part in _command(block) or [by_client(block, "command output")]]
        if record.get("isApiErrorMessage"):
            return all_by_client(blocks, "error")
        if record.get("type") == "assistant":
            is_placeholder = [block.text for block in blocks] == ["No response requested."]
            is_synthetic = is_placeholder or dig(record, "message", "model") == "<synthetic>"
            return all_by_client(blocks, "placeholder") if is_synthetic else blocks
        return blocks if record.get("isCompactSummary") else _in_users_voice(record, blocks)


def _in_users_voice(marks: Record, blocks: list[Block]) -> list[Block]:
    """`marks` is the row or the attachment, whose fields may say that nobody typed it."""
    origin = dig(marks, "origin", "kind")
    if origin == "channel":
        return [part for block in blocks for part in _from_channel(block)]
    if isinstance(origin, str) and origin in _ORIGINS:
        return all_by_client(blocks, _ORIGINS[origin])
    if marks.get("commandMode") == "task-notification" or marks.get("promptSource") == "system":
        return all_by_client(blocks, "notification")
    if marks.get("isMeta"):
        # The client stores a skill's or a command's text as a list of blocks, and a reminder as a string.
        return all_by_client(blocks, "instructions" if blocks and isinstance(blocks[0].path[-1], int) else "reminder")
    return _prompt(blocks)


def _prompt(blocks: list[Block]) -> list[Block]:
    parts = []
    for block in _INSERTS.separated(blocks):
        parts += (_command(block) or [block]) if is_typed(block) else _with_feedback(block)
    return parts


def _command(block: Block) -> list[Block]:
    """The command that the block's tags stand for, and any output after them. Empty if the block is no command."""
    text = block.text.lstrip()
    if text.startswith(_COMMAND_TAGS):
        name = _inside("command-name", text) or _inside("command-message", text)
        typed = f"/{name.removeprefix('/')} {_inside('command-args', text)}".strip()
        rest = re.split(r"</command-(?:name|message|args)>", text)[-1] if name else text
    elif tag := next((tag for tag in _PREFIXES if text.startswith(f"<{tag}>")), None):
        name = _inside(tag, text)
        typed, rest = f"{_PREFIXES[tag]} {name}", text.rpartition(f"</{tag}>")[2]
    else:
        return []
    after = [by_client(block, "command output", rest.strip())] if rest.strip() else []
    return [command_line(block, typed), *after] if name else []


def _inside(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()


def _with_feedback(block: Block) -> list[Block]:
    """What the user types on refusing a tool call is stored at the end of the call's result."""
    if block.kind != "result" or not block.text.startswith(_REJECTION):
        return [block]
    refusal, marker, feedback = block.text.partition(_FEEDBACK)
    if not feedback.strip():
        return [block]
    return [block._replace(text=refusal + marker.strip()), Block("text", "user", feedback.strip(), block.path)]


def _from_channel(block: Block) -> list[Block]:
    """A message that the user sent from a chat app lies inside an element that names the channel."""
    if not (found := re.fullmatch(r"\s*(<channel\s[^<>]*>)(.*)</channel>\s*", block.text, re.DOTALL)):
        return [block]
    return [by_client(block, "envelope", found[1]), block._replace(role="user", text=found[2].strip())]
