"""Phrases that checks and reports share."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import pairwise, takewhile


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def file_size(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{max(1, size // 1000)} KB"


def cut_off(messages: int) -> str:
    return f"{count(messages, 'message')} {'is' if messages == 1 else 'are'} cut off"


def spending(tokens: float, cost: float = 0) -> str:
    """Such as "1,200 tokens and $0.35"; empty if nothing was spent."""
    parts = [f"{tokens:,.0f} tokens"] if tokens else []
    if cost:
        parts.append(f"${cost:,.2f}" if cost >= 0.1 else f"${cost:.2g}")
    return " and ".join(parts)


def shortened(text: str, length: int = 120) -> str:
    """The text on one line, cut to at most `length` characters."""
    text = " ".join(text[: 8 * length].split())
    return text if len(text) <= length else text[: length - 3] + "..."


def id_for_command(id: str) -> str:
    """The id as a word of a command inside a message. It is `ID` if a shell or a program would take it for more."""
    return id if re.fullmatch(r"\w[\w.-]*", id) else "ID"


def short_ids(ids: Iterable[str]) -> dict[str, str]:
    """For each id, its shortest prefix that no other id shares, but at least eight characters."""
    ids = sorted(set(ids))
    lengths = dict.fromkeys(ids, 8)
    for one, other in pairwise(ids):
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))
        lengths[one], lengths[other] = max(lengths[one], shared + 1), max(8, shared + 1)
    return {id: id[:length] for id, length in lengths.items()}
