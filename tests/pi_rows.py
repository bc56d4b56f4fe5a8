"""Rows in pi's format, which OpenClaw shares, and what `export` makes of a session."""

import json

from support import report

HEADER = {"type": "session", "version": 3, "id": "s", "timestamp": "2026-03-22T10:00:00.000Z", "cwd": "/home/dev/shop"}
TEXTS = ["Ask 1", "Reply 1", "Ask 2", "Reply 2", "Ask 3", "Reply 3"]


def at_minute(minute):
    return f"2026-03-22T10:{minute:02}:00.000Z"


def row(type, number, parent, **fields):
    return {
        "type": type,
        "id": f"r{number}",
        "parentId": parent and f"r{parent}",
        "timestamp": at_minute(number),
        **fields,
    }


def message(number, parent, role, text, **fields):
    return row("message", number, parent, message={"role": role, "content": text, "timestamp": number, **fields})


def talk(**changes):
    """A header and three turns, so that row `r3` is at index 3. `r3={...}` changes that row's fields."""
    rows = [message(at + 1, at or None, ("user", "assistant")[at % 2], text) for at, text in enumerate(TEXTS)]
    return [HEADER, *(each | changes.get(each["id"], {}) for each in rows)]


def lines(rows):
    return "".join((each if isinstance(each, str) else json.dumps(each)) + "\n" for each in rows)


def exported(session, only="resumed", *flags):
    return [each["text"] for each in report("export", session, "--only", only, *flags)["messages"]]
