"""How `rescue --fit` puts a mark in the place of a block of an agent's own record."""

from __future__ import annotations

from typing import Any, ClassVar

from ..core.blocks import Block
from ..values import JsonPath, Record, dig, value_at

# Where the formats keep the arguments within a call.
_ARGUMENTS = (("input",), ("arguments",), ("args",), ("functionCall", "args"), ("state", "input"))


class ShrinksRecords:
    """An ability of an `Agent`. The defaults serve content that is a string, or a list of objects with a `type`."""

    text_type: ClassVar[str] = "text"  # the `type` of a part that holds text
    # Fields that hold a second copy of a record's content. They go when the content is cut.
    copies: ClassVar[tuple[tuple[str, ...], ...]] = ()
    # Fields with the API's token counts. They become 0, or the client would take the session to be as large as before.
    token_counts: ClassVar[tuple[tuple[str, ...], ...]] = ()

    def is_replaceable(self, record: Record, block: Block) -> bool:
        """Whether the API takes text in the place of this block, which is text, media or a tool's result."""
        return True

    def arguments_path(self, record: Record, call: Block) -> JsonPath | None:
        """Where the call's arguments lie, if they can be shortened."""
        part = value_at(record, call.path)
        return next(((*call.path, *keys) for keys in _ARGUMENTS if dig(part, *keys)), None)

    def replace_block(self, record: Record, block: Block, text: str) -> None:
        """Change the record so that the block says `text`. A record's blocks are replaced from the last one back."""
        part = value_at(record, block.path)
        if block.kind == "media":
            put(record, block.path, {"type": self.text_type, "text": text})
        elif isinstance(part, dict) and (key := next((key for key in ("text", "content") if key in part), None)):
            part[key] = text
        else:
            put(record, block.path, text)

    def remove_copies(self, record: Record) -> None:
        for *parents, key in self.copies:
            if isinstance(holder := dig(record, *parents), dict):
                holder.pop(key, None)

    def clear_token_counts(self, record: Record) -> bool:
        """Returns whether the record had any."""
        paths = [path for path in self.token_counts if dig(record, *path)]
        for path in paths:
            put(record, path, _zeroed(dig(record, *path)))
        return bool(paths)


def put(record: Record, path: JsonPath, value: object) -> None:
    value_at(record, path[:-1])[path[-1]] = value


def _zeroed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _zeroed(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_zeroed(inner) for inner in value]
    return type(value)() if type(value) in (int, float) else value
