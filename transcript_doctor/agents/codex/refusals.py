"""Items that the API is reported to refuse, for fields that only Codex has. `lint/request` checks the others."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...adapter.apis import OPENAI_RESPONSES
from ...storage import salvage, splice
from ...values import JsonPath, Record, array, dig, string
from .items import item_in

_ID_PREFIXES = {
    "message": "msg",
    "reasoning": "rs",
    "function_call": "fc",
    "function_call_output": "fc",
    "custom_tool_call": "ctc",
    "custom_tool_call_output": "ctc",
    "web_search_call": "ws",
}
_LONGEST_ADDRESS = 2000  # characters of an image's address that are sent as text


class ItemRule(NamedTuple):
    what: str  # completes "this item has"
    complaint: str  # a pattern for the server's words
    is_broken_by: Callable[[Record], bool]  # takes the item
    note: str
    cure: Callable[[bytes], bytes] | None = None  # takes the whole record; if there is no cure, the row is disabled
    loses_text: Callable[[Record], bool] = lambda item: False
    needs_complaint: bool = False  # nothing in the item shows that it is wrong


def disabled(raw: bytes) -> bytes:
    """Give the row a type that Codex skips. It has as many letters as `reasoning` and `compacted`, so nothing moves."""
    path = ("type",) if salvage.record_in(raw).get("type") == "compacted" else ("payload", "type")
    return splice.set_value(raw, path, "x_removed")


def _is_encrypted(item: Record) -> bool:
    type_ = string(item.get("type"))
    return (type_ == "reasoning" or "compaction" in type_) and bool(item.get("encrypted_content"))


def _is_plain_reasoning(item: Record) -> bool:
    parts = array(item.get("content")) if item.get("type") == "reasoning" else []
    return any(dig(part, "type") == "reasoning_text" for part in parts)


def _has_wrong_id(item: Record) -> bool:
    """Codex itself drops an id that has no prefix at all."""
    id, due = string(item.get("id")), _ID_PREFIXES.get(string(item.get("type")), "")
    prefix, _, rest = id.partition("_")
    return bool(prefix and rest) and (not id.startswith(due) or len(id) > OPENAI_RESPONSES.item_id_length)


def _without_id(raw: bytes) -> bytes:
    return splice.remove(raw, item_in(salvage.record_in(raw))[1], ["id"])


def _invalid_urls(item: Record) -> Iterator[tuple[JsonPath, str]]:
    """Codex itself replaces a remote URL, and a `data:` URL that it cannot decode."""
    for key in ("content", "output"):
        for at, part in enumerate(array(item.get(key))):
            url = dig(part, "image_url") if dig(part, "type") == "input_image" else None
            if isinstance(url, str) and not url[:8].lower().startswith(("data:", "http://", "https://")):
                yield (key, at), url


def _fits_in_text(url: str) -> bool:
    return bool(url.strip()) and len(url) <= _LONGEST_ADDRESS


def _with_images_as_text(raw: bytes) -> bytes:
    item, path = item_in(salvage.record_in(raw))
    for key in ("content", "output"):
        urls = {place[1]: url for place, url in _invalid_urls(item) if place[0] == key}
        parts = [
            {"type": "input_text", "text": urls[at] if _fits_in_text(urls[at]) else "[image]"} if at in urls else part
            for at, part in enumerate(array(item.get(key)))
        ]
        raw = splice.set_value(raw, (*path, key), parts) if urls else raw
    return raw


ITEM_RULES = (
    ItemRule(
        "encrypted content that the server cannot verify",
        r"invalid_encrypted_content|[Ee]ncrypted content .{0,200}could not be",
        _is_encrypted,
        "disable the row; its text stays",
        needs_complaint=True,
    ),
    ItemRule(
        "reasoning in plain text, as other providers write it",
        r"input\[\d+\]\.content\W+array too long",
        _is_plain_reasoning,
        "disable the row; its text stays",
    ),
    ItemRule(
        "an `id` that is too long or has the wrong prefix",
        r"input\[\d+\]\.id\b",
        _has_wrong_id,
        "delete the id",
        _without_id,
    ),
    ItemRule(
        "an `image_url` that is no URL",
        r"input\[\d+\]\S{0,40}\.image_url",
        lambda item: any(_invalid_urls(item)),
        "send the image's address as text",
        _with_images_as_text,
        loses_text=lambda item: not all(_fits_in_text(url) for _, url in _invalid_urls(item)),
    ),
)
