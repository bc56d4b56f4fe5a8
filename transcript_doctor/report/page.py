"""An export as one HTML page. It has no script and loads nothing, so it can be opened and passed on as it is."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from html import escape
from itertools import chain, groupby

from markdown_it import MarkdownIt

from ..commands.export import Export
from ..conversation.model import Message
from ..core.blocks import Block, as_json
from ..storage import salvage
from ..words import shortened
from .escape import printable

# Without links and images, an address stays text.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_MARKDOWN.disable(["link", "image", "autolink", "reference"])
_LONGEST_MARKDOWN = 100_000  # characters; longer text is shown as it is
_SPEAKERS = {"user": "You", "summary": "Summary of earlier turns", "tool": "Tool", "system": "Client"}


def page(export: Export) -> Iterator[str]:
    title = _text(export.title or "Session")
    with open(os.path.join(os.path.dirname(__file__), "page.css"), encoding="utf-8") as file:
        style = file.read()
    yield f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title><style>{style}</style></head>
<body><header><h1>{title}</h1><p>{_text(" · ".join(filter(None, (export.agent, export.project))))}</p>
<p>{_text(export.tally)}</p></header>
<main>
"""
    for is_aside, parts in groupby(export.parts, key=lambda part: part.fate == "abandoned"):
        yield from (_aside if is_aside else _turns)(parts, export.agent)
    if export.found:
        yield "<h2>Lost and found</h2><p>Text that is in no whole row of the session.</p>\n"
        for message in export.found:
            yield from _turns([message], export.agent)
    yield "</main></body></html>\n"


def _aside(messages: Iterable[Message], agent: str) -> Iterator[str]:
    yield '<details class="aside"><summary>On another branch</summary>\n'
    yield from _turns(messages, agent)
    yield "</details>\n"


def _turns(messages: Iterable[Message], agent: str) -> Iterator[str]:
    """A card for each prompt, and one for all that the model and its tools did in answer."""
    for (role, status), run in groupby(messages, key=_card):
        first = next(run)
        speaker = agent if role == "assistant" else _SPEAKERS.get(role, "Unknown")
        facts = [f"line {first.line}"] if first.line and first.line > 0 else []
        facts += [first.time[:16].replace("T", " ")] if first.time else []
        facts += [] if first.source == "transcript" else [f"from {first.source}"]
        badge = '<b class="badge">lost on resume</b>' if status == "lost" else ""
        heading = f"{_text(speaker)}{badge}<small>{_text(' · '.join(facts))}</small>"
        yield f'<section class="{role} {status}"><h3>{heading}</h3>\n'
        for message in chain([first], run):
            yield from (_block(block, message.role) for block in message.blocks)
        yield "</section>\n"


def _card(message: Message) -> tuple[str, str]:
    is_in_answer = message.role == "tool" and message.source == "transcript"
    return "assistant" if is_in_answer else message.role, message.status


def _block(block: Block, role: str) -> str:
    if block.kind == "text" and role in ("assistant", "summary") and len(block.text) < _LONGEST_MARKDOWN:
        return f'<div class="prose">{_MARKDOWN.render(printable(block.text))}</div>\n'
    if block.kind == "text" and role != "system":
        return f'<p class="typed">{_text(block.text)}</p>\n'
    if block.kind == "media":
        return f'<p class="media">[{_text(block.text or block.name)}]</p>\n'
    label = block.name if block.kind == "call" else block.kind.replace("text", "note")
    gist, body = _arguments(block.text) if block.kind == "call" else (block.text, block.text)
    summary = f"<summary><b>{_text(label)}</b> {_text(shortened(gist, 100))}</summary>"
    return f'<details class="{block.kind}">{summary}<pre>{_text(body)}</pre></details>\n'


def _arguments(text: str) -> tuple[str, str]:
    """A call's first argument, and all of them with their strings unescaped."""
    if not (arguments := salvage.record_in(text.encode(errors="replace"))):
        return text, text
    values = {key: as_json(value) for key, value in arguments.items()}
    return next(iter(values.values())), "\n".join(f"{key}: {value}" for key, value in values.items())


def _text(text: str) -> str:
    return escape(printable(text))
