"""The words that an export puts around the text of a session. The Markdown and the HTML page share them."""

from __future__ import annotations

from ..commands.export import Export
from ..conversation.model import STATUSES, TRANSCRIPT, Message, Speaker
from ..core.blocks import Block
from ..values import timestamp
from ..words import count

FOUND = "Lost and found"
FOUND_EXPLAINED = "This text is in no whole row of the session. It survives in torn lines or in other files."

SPEAKERS = {
    "user": "User",
    "assistant": "Assistant",
    "tool": "Tool",
    "summary": "Summary of earlier turns",
    "system": "Client",
    "unknown": "Unknown author",
}
_FATES = {
    "lost": "lost",
    "replaced": "discarded from the context",
    "abandoned": "discarded, on another branch",
    "unsent": "not sent on resume",
}


def title(export: Export) -> str:
    return export.title or f"A session of {export.agent}"


def facts(export: Export) -> list[tuple[str, str]]:
    """The labelled facts under the title. They say what the export leaves out."""
    times = dict.fromkeys(minute(time) for time in (export.began, export.ended) if time)
    left_out = [f"the {status} messages" for status in STATUSES if status not in export.statuses]
    if export.subagents_left_out:
        left_out.append(f"the text of {count(export.subagents_left_out, 'subagent')}, which --subagents adds")
    rows = [
        ("Agent", export.agent),
        ("Project", export.project),
        ("Dates", f"{' to '.join(times)} UTC" if times else ""),
        ("On resume", export.on_resume),
        ("Left out", "; ".join(left_out)),
    ]
    return [(label, value) for label, value in rows if value]


def minute(time: float) -> str:
    return timestamp(time)[:16].replace("T", " ")


def speaker(message: Message) -> Speaker:
    """The speaker under whose heading the message is shown. A tool's result is part of the model's answer."""
    return "assistant" if message.role == "tool" and message.row else message.role


def marks(message: Message, is_of_subagent: bool) -> list[str]:
    """The remark on a message that resume does not load. A subagent's messages are never sent to the model."""
    is_unremarkable = message.fate == "resumed" or (is_of_subagent and message.fate == "unsent")
    words = [] if is_unremarkable else [_FATES[message.fate]]
    words += ["repeated by the compaction"] if message.is_copy else []
    return words + ([] if message.source == TRANSCRIPT else [f"from {message.source}"])


def label(block: Block) -> str:
    """The label of a block that is neither a prompt nor a reply."""
    if block.kind == "call":
        return block.name or "tool"
    return (block.name or "note") if block.kind == "text" else block.kind
