"""Items that the API is reported to refuse. Codex sends them again with every turn, so each turn fails."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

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
_MAX_ARGUMENTS = 1 << 20
_MAX_KEY = 256
_MAX_KEPT = 2000  # characters of a text that is cut, or of an address that is put into words
_NOT_IN_A_NAME = r"[^A-Za-z0-9_-]"
_STRING = r'(?s)"((?:[^"\\]++|\\.)*+)(?:"(\s*+:)?|\\?\Z)'  # with its colon, if it is a key


class ApiRule(NamedTuple):
    what: str  # completes "this row has"
    complaint: str  # a pattern for the server's words
    is_in: Callable[[Record], bool]  # given the item
    note: str
    cure: Callable[[bytes], bytes] | None = None  # given the record; with none, the row is disabled
    loses_text: Callable[[Record], bool] = lambda item: False
    needs_complaint: bool = False  # nothing in the item shows that it is wrong

    def is_named_in(self, message: str) -> bool:
        return re.search(self.complaint, message) is not None


def is_refusal(message: str) -> bool:
    """Unlike a failure of the network, a limit of use or a full context window."""
    if not message or "context_length_exceeded" in message:
        return False
    return "invalid_request_error" in message or any(api_rule.is_named_in(message) for api_rule in API_RULES)


def disabled(raw: bytes) -> bytes:
    """The row under a type that Codex skips, as long as `reasoning` and `compacted`. All of its text stays."""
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
    return bool(prefix and rest) and not id.startswith(due)


def _without_id(raw: bytes) -> bytes:
    return splice.remove(raw, item_in(salvage.record_in(raw))[1], ["id"])


def _has_wrong_name(item: Record) -> bool:
    is_call = item.get("type") in ("function_call", "custom_tool_call")
    return is_call and isinstance(name := item.get("name"), str) and (not name or bool(re.search(_NOT_IN_A_NAME, name)))


def _with_clean_name(raw: bytes) -> bytes:
    item, path = item_in(salvage.record_in(raw))
    printable = "".join(filter(str.isprintable, string(item.get("name"))))
    return splice.set_value(raw, (*path, "name"), re.sub(_NOT_IN_A_NAME, "_", printable) or "tool")


def _has_oversized_arguments(item: Record) -> bool:
    arguments = string(item.get("arguments"))
    return len(arguments) > _MAX_KEY and _shortened(arguments) != arguments


def _shortened(arguments: str) -> str:
    if len(arguments) > _MAX_ARGUMENTS:
        return splice.encode({"truncated": " ".join(arguments[:_MAX_KEPT].split())}).decode()

    def cut(token: re.Match[str]) -> str:
        key = string(salvage.record_in(f'{{"key":"{token[1]}"}}'.encode()).get("key")) if token[2] else ""
        return splice.encode(key[:_MAX_KEY]).decode() + token[2] if len(key) > _MAX_KEY else token[0]

    return re.sub(_STRING, cut, arguments)


def _with_shorter_arguments(raw: bytes) -> bytes:
    item, path = item_in(salvage.record_in(raw))
    return splice.set_value(raw, (*path, "arguments"), _shortened(string(item.get("arguments"))))


def _false_urls(item: Record) -> Iterator[tuple[JsonPath, str]]:
    """Codex itself replaces a remote URL, and a `data:` URL that it cannot decode."""
    for key in ("content", "output"):
        for at, part in enumerate(array(item.get(key))):
            url = dig(part, "image_url") if dig(part, "type") == "input_image" else None
            if isinstance(url, str) and not url[:8].lower().startswith(("data:", "http://", "https://")):
                yield (key, at), url


def _can_be_told(url: str) -> bool:
    return bool(url.strip()) and len(url) <= _MAX_KEPT


def _with_images_as_text(raw: bytes) -> bytes:
    item, path = item_in(salvage.record_in(raw))
    for key in ("content", "output"):
        urls = {place[1]: url for place, url in _false_urls(item) if place[0] == key}
        parts = [
            {"type": "input_text", "text": urls[at] if _can_be_told(urls[at]) else "[image]"} if at in urls else part
            for at, part in enumerate(array(item.get(key)))
        ]
        raw = splice.set_value(raw, (*path, key), parts) if urls else raw
    return raw


API_RULES = (
    ApiRule(
        "encrypted content that the server cannot verify",
        r"invalid_encrypted_content|[Ee]ncrypted content .{0,200}could not be",
        _is_encrypted,
        "disable the row; its text stays",
        needs_complaint=True,
    ),
    ApiRule(
        "reasoning in plain text, as other providers write it",
        r"input\[\d+\]\.content\W+array too long",
        _is_plain_reasoning,
        "disable the row; its text stays",
    ),
    ApiRule("an `id` with the wrong prefix", r"input\[\d+\]\.id\b", _has_wrong_id, "delete the id", _without_id),
    ApiRule(
        "a tool name that is empty or holds a forbidden character",
        r"input\[\d+\]\.name\b",
        _has_wrong_name,
        "clean the tool's name",
        _with_clean_name,
    ),
    ApiRule(
        "arguments, or a key in them, over the API's limit",
        r"input\[\d+\]\.arguments|property_name_above_max_length",
        _has_oversized_arguments,
        "shorten the arguments",
        _with_shorter_arguments,
        loses_text=lambda item: True,
    ),
    ApiRule(
        "an `image_url` that is no URL",
        r"input\[\d+\]\S{0,40}\.image_url",
        lambda item: any(_false_urls(item)),
        "send the image's address as text",
        _with_images_as_text,
        loses_text=lambda item: not all(_can_be_told(url) for _, url in _false_urls(item)),
    ),
)
