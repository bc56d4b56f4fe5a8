"""Change one value inside the bytes of a JSON record and keep every other byte."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from ..patterns import lazy_pattern
from ..values import JsonPath

STRING = rb'"(?:[^"\\]++|\\.)*+"'
# A string with no escaped quote, such as a picture of megabytes, is matched several times faster by this pattern.
_PLAIN_STRING = rb'"[^"]*+(?<!\\)"'
_TOKEN = lazy_pattern(_PLAIN_STRING + b"|" + STRING + rb'|[\[\]{}]|[^\s\[\]{}:,"]+', re.DOTALL)
_STRING_OR_SPACE = lazy_pattern(b"(" + STRING + rb")|\s+", re.DOTALL)


class Member(NamedTuple):
    key: str | int
    start: int  # of the key, in an object
    value_start: int
    end: int


def encode(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


def members(raw: bytes, start: int = 0) -> Iterator[Member]:
    """The members of the object or array that opens at `start`, which must be valid JSON."""
    tokens = _TOKEN.finditer(raw, start)
    opener = next(tokens)[0]
    if opener not in (b"{", b"["):
        return
    for index, first in enumerate(tokens):
        if first[0] in (b"}", b"]"):
            return
        key = json.loads(first[0].decode(errors="replace"), strict=False) if opener == b"{" else index
        value = last = next(tokens) if opener == b"{" else first
        depth = int(raw[value.start()] in b"[{")
        while depth:
            last = next(tokens)
            depth += (raw[last.start()] in b"[{") - (raw[last.start()] in b"]}")
        yield Member(key, first.start(), value.start(), last.end())


def locate(raw: bytes, path: JsonPath) -> Member | None:
    """The member at `path`, or None. If a key is repeated, the last one counts, as in the clients' parsers."""
    found: Member | None = Member("", 0, raw.find(b"{"), len(raw))
    for key in path:
        found = found and {member.key: member for member in members(raw, found.value_start)}.get(key)
    return found


def set_value(raw: bytes, path: JsonPath, value: object) -> bytes:
    """Replace a value, or add its key at the end of the object that lacks it."""
    if found := locate(raw, path):
        return raw[: found.value_start] + encode(value) + raw[found.end :]
    holder = locate(raw, path[:-1])
    is_object = holder is not None and raw[holder.value_start] in b"{"
    return append(raw, path[:-1], encode(path[-1]) + b":" + encode(value)) if is_object else raw


def append(raw: bytes, path: JsonPath, member: bytes) -> bytes:
    """Add a member to an array or object, with the same indentation as the member before it."""
    if not (container := locate(raw, path)):
        return raw
    if not (present := list(members(raw, container.value_start))):
        return raw[: container.value_start + 1] + member + raw[container.value_start + 1 :]
    before = raw[: present[-1].start]
    indent = before[len(before.rstrip()) :]
    return raw[: present[-1].end] + b"," + indent + member.replace(b"\n", indent) + raw[present[-1].end :]


def remove(raw: bytes, path: JsonPath, keys: Collection[str | int]) -> bytes:
    """Take members out of an array or object."""
    container = locate(raw, path)
    if not container or not (present := list(members(raw, container.value_start))):
        return raw
    separator = raw[present[0].end : present[1].start] if len(present) > 1 else b""
    kept = separator.join(raw[member.start : member.end] for member in present if member.key not in keys)
    return raw[: present[0].start] + kept + raw[present[-1].end :]


def without_spaces(raw: bytes) -> bytes:
    return _STRING_OR_SPACE.sub(rb"\1", raw)


def set_values(raw: bytes, values: Mapping[JsonPath, object]) -> bytes:
    for path, value in values.items():
        raw = set_value(raw, path, value)
    return raw
