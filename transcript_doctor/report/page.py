"""An export as one HTML page. It has no script and loads nothing, so it can be opened and passed on as it is."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from html import escape
from itertools import chain, groupby, islice

from markdown_it import MarkdownIt

from ..commands.export import Export
from ..conversation.model import Message, block_text
from ..core.blocks import Block, as_json
from ..storage import salvage
from ..values import moment
from ..words import shortened
from . import captions
from .escape import printable

# Without links and images, an address stays text.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_MARKDOWN.disable(["link", "image", "autolink", "reference"])
_PREVIEWED = 5  # The preview of a folded part is chosen among this many messages.
_LONGEST_MARKDOWN = 100_000  # A text of more characters than this is shown unformatted.


def page(export: Export) -> Iterator[str]:
    title, index = _text(captions.title(export)), _Index()
    with open(os.path.join(os.path.dirname(__file__), "page.css"), encoding="utf-8") as file:
        style = file.read()
    facts = "".join(f"<dt>{label}</dt><dd>{_text(value)}</dd>" for label, value in captions.facts(export))
    yield f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title><style>{style}</style></head>
<body><header><h1>{title}</h1><dl>{facts}</dl></header>
<main>
"""
    yield from _conversation(export.conversation, index)
    if export.found:
        yield f"<h2{index.add(captions.FOUND, 'part')}>{captions.FOUND}</h2><p>{captions.FOUND_EXPLAINED}</p>\n"
        for message in export.found:
            yield from _cards([message])
    if export.subagents:
        yield f"<h2{index.add('Subagents', 'part')}>Subagents</h2>\n"
    for name, messages in export.subagents:
        yield from _folded(name, iter(messages), is_of_subagent=True)
    yield f"</main>\n{index.html()}</body></html>\n"


class _Index:
    """The list of prompts. It is written last, so that the page can stream, and the style sheet puts it first."""

    def __init__(self) -> None:
        self.links: list[str] = []

    def add(self, text: str, style: str) -> str:
        """Add a link, and return the attribute that makes an element its target."""
        anchor = f"at-{len(self.links) + 1}"
        self.links.append(f'<a class="{style}" href="#{anchor}">{_text(shortened(text, 80))}</a>\n')
        return f' id="{anchor}"'

    def html(self) -> str:
        return f"<nav><h2>Prompts</h2>\n{''.join(self.links)}</nav>" if self.links else ""


def _conversation(messages: Iterable[Message], index: _Index) -> Iterator[str]:
    for is_abandoned, run in groupby(messages, key=lambda message: message.fate == "abandoned"):
        if is_abandoned:
            yield from _folded("On another branch", run)
        else:
            yield from _cards(run, index)


def _folded(label: str, messages: Iterator[Message], is_of_subagent: bool = False) -> Iterator[str]:
    """Fold the messages behind one line, which has the label and a preview that passes over the client's text."""
    if first := list(islice(messages, _PREVIEWED)):
        preview = next((message for message in first if message.role != "system"), first[0]).text
        yield f'<details class="aside"><summary><b>{_text(label)}</b> {_text(shortened(preview))}</summary>\n'
        yield from _cards(chain(first, messages), is_of_subagent=is_of_subagent)
        yield "</details>\n"


def _cards(messages: Iterable[Message], index: _Index | None = None, is_of_subagent: bool = False) -> Iterator[str]:
    """A card for each prompt, and one for all that the model and its tools did in answer."""
    for (speaker, fate, _), run in groupby(messages, key=_card_of):
        first = next(run)
        blocks = (_block(block, message.role) for message in chain([first], run) for block in message.blocks)
        if speaker == "system" and first.row:
            yield from blocks
            continue
        anchor = ""
        if index and speaker == "summary":
            anchor = index.add(captions.SPEAKERS[speaker], "part")
        elif index and speaker == "user" and not first.is_copy:
            anchor = index.add(first.text, fate)
        yield f'<section class="{speaker} {fate}"{anchor}><h3>{_heading(first, is_of_subagent)}</h3>\n'
        yield from blocks
        yield "</section>\n"


def _card_of(message: Message) -> tuple[str, str, int | None]:
    """Messages with the same key share a card. Prompts share one only if they lie in the same row."""
    row = message.row.start if message.row and message.role == "user" else None
    return captions.speaker(message), message.fate, row


def _heading(message: Message, is_of_subagent: bool) -> str:
    badges = "".join(f'<b class="badge">{_text(mark)}</b>' for mark in captions.marks(message, is_of_subagent))
    facts = [f"line {message.line}"] if message.line and message.line > 0 else []
    facts += [captions.minute(time)] if (time := moment(message.time)) else []
    return f"{captions.SPEAKERS[captions.speaker(message)]}{badges}<small>{' · '.join(facts)}</small>"


def _block(block: Block, role: str) -> str:
    if block.kind == "media":
        return f'<p class="media">{_text(block_text(block))}</p>\n'
    if block.kind == "text" and role == "summary":
        return f"<details><summary>{_text(shortened(block.text))}</summary>{_prose(block.text)}</details>\n"
    if block.kind == "text" and role != "system":
        return _prose(block.text) if role == "assistant" else _as_typed(block.text)
    gist, body = _arguments(block.text) if block.kind == "call" else (block.text, block.text)
    style = "client" if block.kind == "text" else block.kind
    label = ("Client: " if block.kind == "text" else "") + captions.label(block)
    summary = f"<summary><b>{_text(label)}</b> {_text(shortened(gist, 100))}</summary>"
    return f'<details class="{style}">{summary}<pre>{_text(body)}</pre></details>\n'


def _prose(text: str) -> str:
    if len(text) > _LONGEST_MARKDOWN:
        return _as_typed(text)
    return f'<div class="prose">{_MARKDOWN.render(printable(text))}</div>\n'


def _as_typed(text: str) -> str:
    return f'<p class="typed">{_text(text)}</p>\n'


def _arguments(text: str) -> tuple[str, str]:
    """A call's first argument, and all of them with their strings unescaped."""
    if not (arguments := salvage.record_in(text.encode(errors="replace"))):
        return text, text
    values = {key: as_json(value) for key, value in arguments.items()}
    return next(iter(values.values())), "\n".join(f"{key}: {value}" for key, value in values.items())


def _text(text: str) -> str:
    return escape(printable(text))
