"""A record's content in a form that is the same for all agents. The proof, `export`, search and previews read it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Literal, NamedTuple

from ..values import JsonPath, Record, array, dig, string

# The role "system" marks text that the client wrote, even if it is sent as the user's or the model's.
Role = Literal["user", "assistant", "tool", "system"]
BlockKind = Literal["text", "thinking", "call", "result", "media"]


class Block(NamedTuple):
    kind: BlockKind
    role: Role
    text: str  # for a call, its arguments as JSON; for media, its URL if it has one and otherwise empty
    path: JsonPath  # where the block lies in its record
    name: str = ""  # the name of the tool, or the type of the media
    call: str = ""  # the id that pairs a call with its result, and with the media inside that result

    @property
    def is_speech(self) -> bool:
        """Whether the block is text or thinking that the user or the model wrote, and is not blank."""
        return self.kind in ("text", "thinking") and self.role in ("user", "assistant") and bool(self.text.strip())


def content_blocks(content: object, role: Role, path: JsonPath) -> list[Block]:
    """The blocks of content in the shape that most APIs share: a string, or a list of objects with a `type`."""
    if isinstance(content, str):
        return [Block("result" if role == "tool" else "text", role, content, path)]
    blocks = []
    for at, part in enumerate(array(content)):
        if isinstance(part, dict):
            blocks.append(block := _block(part, role, (*path, at)))
            if block.kind == "result":
                blocks += _media_in_result(part.get("content"), block)
    return blocks


def _media_in_result(content: object, result: Block) -> list[Block]:
    """A block for each part of a tool's result that is not text, such as a screenshot. Its path lies in the result."""
    path = (*result.path, "content")
    parts = [((*path, at), part) for at, part in enumerate(content)] if isinstance(content, list) else [(path, content)]
    return [
        Block("media", "tool", "", place, string(part.get("type")), result.call)
        for place, part in parts
        if isinstance(part, dict) and not isinstance(part.get("text"), str)
    ]


def _block(part: Record, role: Role, path: JsonPath) -> Block:
    type_ = string(part.get("type"))
    if isinstance(text := part.get("text"), str):
        return Block("result" if role == "tool" else "text", role, text, path)
    if "thinking" in type_:
        return Block("thinking", role, string(part.get("thinking")), path, type_)
    if "tool_use_id" in part or type_ == "tool_result":
        content = part.get("content")
        text = string(content) or "\n".join(filter(None, (string(dig(inner, "text")) for inner in array(content))))
        return Block("result", "tool", text, path, type_, string(part.get("tool_use_id")))
    if "name" in part and ("input" in part or "arguments" in part):
        arguments = as_json(part.get("input", part.get("arguments")))
        return Block("call", role, arguments, path, string(part["name"]), string(part.get("id")))
    return Block("media", role, "", path, type_)


def as_json(value: object) -> str:
    """Return a string unchanged, and any other value as JSON text."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def gist(blocks: Iterable[Block]) -> str:
    """The text of the prompts, replies and results, with a placeholder such as `[image]` for each other block."""
    return "\n".join(
        block.text
        if block.kind == "text" or (block.kind == "result" and block.text)
        else f"[{block.name or block.kind}]"
        for block in blocks
    )
