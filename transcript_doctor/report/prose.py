"""Untrusted text as Markdown that keeps its emphasis, lists, tables and code, but has no heading, link, image or HTML.

The result must be safe in any dialect. So whatever parsers might read in two ways is rewritten: a code block gets a
fence of our own at the left margin, and a backtick that opens no code span on its own line becomes an entity.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile

from .escape import printable

_FENCE = re.compile(r"(?P<indent>[ \t]*+)(?P<fence>`{3,}+(?=[^`]*$)|~{3,}+)[ \t]*(?P<language>[\w+#-]*)(?P<rest>.*)")
_QUOTE_AND_LIST_MARKS = re.compile(r"(?:[ \t>]|[-+*][ \t]|\d{1,9}[.)][ \t]|\[[ xX]\][ \t])*+")
_HEADING = re.compile(r"#{1,6}(?:[ \t]+|$)")
_UNDERLINE = re.compile(r"([ \t>]*+)(=++|-++)[ \t]*+")
_TABLE_RULE = re.compile(r"^(?=[^\n]*-)(?=[^\n]*[|:])[ \t>|:-]++$", re.MULTILINE)
_TOKEN = re.compile(
    r"""(?P<address>(?:://|www\.)\S*+)  # some parsers link a bare address, and take in any backtick that it holds
      | \\[\\`<]
      | (?P<code>(?P<ticks>`++).{1,2000}?(?<!`)(?P=ticks)(?!`))
      | `++ | <(?!=?\s) | !\[ | \]\( | ~~~""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_ACTIVE = re.compile(r"\\[\\`<]|`|<|!\[|\]\(|~~~")
_INERT = {"`": "&#96;", "<": "&lt;", "![": r"!\[", "](": r"]\(", "~~~": r"\~\~\~"}
_INERT |= {"\\`": _INERT["`"], "\\<": _INERT["<"], "\\\\": "\\\\"}
_RENDERED_LANGUAGES = ("mermaid", "geojson", "topojson", "dataview", "dataviewjs")  # Viewers run these.


def prose(text: str) -> str:
    text = printable(text).strip("\n")
    has_table = bool(_TABLE_RULE.search(text))
    lines, pieces = iter(text.split("\n")), list[str]()
    follows_text = False
    for line in lines:
        opening = _FENCE.match(line)
        piece = _code_block(opening, lines) if opening else _line(line, follows_text, has_table)
        if piece or not (pieces and pieces[-1].endswith("\n")):  # A heading brings its own blank line.
            pieces.append(piece)
        follows_text = not opening and bool(line.strip(" \t"))
    return "\n".join(pieces).strip("\n")


def fenced(text: str, language: str = "") -> str:
    """A code block whose fence is longer than any run of backticks in the text."""
    text = printable(text).strip("\n")
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"


def literal(text: str) -> str:
    """Text for a title or a label: on one line, and with no formatting at all."""
    text = re.sub(r"[\\*\[\]#&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(printable(text).split()))
    return text.replace("<", _INERT["<"]).replace("`", _INERT["`"])


def _code_block(opening: re.Match[str], lines: Iterator[str]) -> str:
    """Consume the block's lines from `lines`. A block that is never closed ends with the text."""
    closing = re.compile(rf"[ \t]{{0,{len(opening['indent']) + 3}}}{opening['fence']}{opening['fence'][0]}*[ \t]*")
    code = [line.removeprefix(opening["indent"]) for line in takewhile(lambda line: not closing.fullmatch(line), lines)]
    language = opening["language"]
    if opening["rest"].strip() or language.lower() in _RENDERED_LANGUAGES:
        language, code = "", [language + opening["rest"], *code]
    return fenced("\n".join(code), language)


def _line(line: str, follows_text: bool, has_table: bool) -> str:
    if follows_text and (underline := _UNDERLINE.fullmatch(line)):  # It would make the line above a heading.
        return f"{underline[1]}\\{underline[2]}"
    marks = found[0] if (found := _QUOTE_AND_LIST_MARKS.match(line)) else ""
    rest = line[len(marks) :]
    if heading := _HEADING.match(rest):
        words = _inline(rest[heading.end() :].strip(), has_table)
        bold = f"{marks}**{words}**" if words else f"{marks}\\{rest}"
        return bold if marks else "\n" * follows_text + f"{bold}\n"
    may_define_a_link = rest.startswith("[")
    return marks + ("\\" if may_define_a_link else "") + _inline(rest, has_table)


def _inline(text: str, has_table: bool) -> str:
    def inert(token: re.Match[str]) -> str:
        is_code = token["code"] and not (has_table and "|" in token[0])  # A table would cut the span at the bar.
        return token[0] if is_code else _ACTIVE.sub(lambda active: _INERT[active[0]], token[0])

    return _TOKEN.sub(inert, text)
