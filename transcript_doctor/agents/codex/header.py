"""The `session_meta` row, with which a rollout must begin."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import NamedTuple

import orjson

from ...storage.splice import STRING
from ...values import Record, dig, mapping
from .places import Name

REQUIRED = ("id", "timestamp", "cwd", "originator", "cli_version")
_LEGIBLE = re.compile(
    rb'"(id|timestamp|cwd|originator|cli_version|model_provider|history_mode|history_base)"\s*:\s*(%s|\{[^{}]*\})'
    % STRING
)


class Header(NamedTuple):
    """The header as it is, or the place where it belongs."""

    line: int
    start: int
    end: int
    record: Record  # empty if the file does not begin with one

    @property
    def payload(self) -> Record:
        return mapping(self.record.get("payload"))


def problem_in(record: Record, name: Name | None) -> str:
    """Why Codex does not take a file's first record for its header; empty if it does."""
    if record.get("type") != "session_meta":
        return "the file does not begin with `session_meta`"
    lacking = [key for key in REQUIRED if not isinstance(dig(record, "payload", key), str)]
    if lacking or not isinstance(record.get("timestamp"), str):
        return f"the header lacks {', '.join(f'`{key}`' for key in lacking or ['timestamp'])}"
    if name and record["payload"]["id"] != name.thread:
        return "the header's `id` is not the one in the file's name"
    return ""


def legible_fields(remains: bytes) -> Record:
    """What can still be read of a torn header."""
    fields: Record = {}
    for key, value in (
        _LEGIBLE.findall(remains) if re.search(rb'"(session_meta|originator|history_base)"', remains) else ()
    ):
        with suppress(orjson.JSONDecodeError):
            fields.setdefault(key.decode(), orjson.loads(value))
    return fields
