"""Read and edit content in the Gemini API's form, a list of parts with no `type`. Gemini CLI and Qwen Code use it."""

from __future__ import annotations

from ..core.blocks import Block, Role, as_json
from ..values import JsonPath, Record, dig, string, value_at


def part_blocks(content: object, role: Role, path: JsonPath) -> list[Block]:
    """The blocks of `content`, which is a part, a string, or a list of either."""
    parts = [((*path, at), part) for at, part in enumerate(content)] if isinstance(content, list) else [(path, content)]
    blocks = []
    for place, part in parts:
        if isinstance(part, (str, dict)):
            blocks.append(block := _block(part, role, place))
            # A tool's result holds its images in a list of parts of its own.
            if inner := dig(part, "functionResponse", "parts"):
                media = part_blocks(inner, "tool", (*place, "functionResponse", "parts"))
                blocks += [each._replace(call=block.call) for each in media]
    return blocks


def _block(part: Record | str, role: Role, path: JsonPath) -> Block:
    if isinstance(part, str):
        return Block("text", role, part, path)
    if isinstance(call := part.get("functionCall"), dict):
        return call_block(call, path)
    if isinstance(result := part.get("functionResponse"), dict):
        response = result.get("response")
        is_plain = isinstance(response, dict) and response.keys() == {"output"}
        text = as_json(dig(response, "output") if is_plain else response)
        return Block("result", "tool", text, path, string(result.get("name")), string(result.get("id")))
    if isinstance(written := part.get("text"), str):
        return Block("thinking" if part.get("thought") else "text", role, written, path)
    media = part.get("inlineData") or part.get("fileData")
    return Block("media", role, string(dig(media, "fileUri")), path, string(dig(media, "mimeType")))


def call_block(call: Record, path: JsonPath) -> Block:
    return Block("call", "assistant", as_json(call.get("args")), path, string(call.get("name")), string(call.get("id")))


def replace_part(record: Record, block: Block, text: str) -> None:
    """Replace the block's part with `text`.

    The parts inside a tool result may only be media. Such a part is therefore removed, and the text is appended to the
    result's output.
    """
    holder, key = value_at(record, block.path[:-1]), block.path[-1]
    if block.path[-3:-1] == ("functionResponse", "parts"):
        del holder[key]
        result = value_at(record, block.path[:-2])
        if isinstance(output := dig(result, "response", "output"), str):
            result["response"]["output"] = f"{output}\n{text}"
        if not holder:
            del result["parts"]
    elif isinstance(result := dig(holder[key], "functionResponse"), dict):
        result["response"] = {"output": text}
    else:
        holder[key] = text if isinstance(holder[key], str) else {"text": text}


def tool_ids(content: object, key: str) -> tuple[str, ...]:
    """The ids of the parts that hold `key`, which is `functionCall` or `functionResponse`."""
    parts = content if isinstance(content, list) else (content,)
    return tuple([string(dig(part[key], "id")) for part in parts if isinstance(part, dict) and key in part])
