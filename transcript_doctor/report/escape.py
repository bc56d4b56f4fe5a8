"""Transcript text and file names are untrusted. Here they are made to stay text."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Iterable
from string import ascii_letters, digits

PROGRAM = "transcript-doctor"

_OBEYED = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LITERAL = frozenset(ascii_letters + digits + " ./_-")


def plain(text: str) -> str:
    """One line that a terminal or a CI log shows as it is and does not obey."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)
    return text.replace("##[", "#\\x23[")  # GitHub's older workflow commands work anywhere in a line


def readable(path: str) -> str:
    """A path as Unicode, whatever the locale made of its bytes."""
    return path.encode(errors="surrogateescape").decode(errors="backslashreplace")


def printable(text: str) -> str:
    """Whole text with its line breaks and tabs, in which whatever a terminal would obey is spelled out."""
    return _OBEYED.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def path_text(path: str) -> str:
    """A path that is safe at the start of a line, where `::` would begin a workflow command."""
    text = plain(readable("".join(_split_home(path))))
    return "./" + text if text.lstrip().startswith("::") else text


def _split_home(path: str) -> tuple[str, str]:
    """`~/` and the rest, or nothing and the whole path."""
    home = os.path.join(os.path.expanduser("~"), "")
    is_at_home = os.name != "nt" and len(home) > 1 and os.path.isabs(home) and path.startswith(home)
    return ("~/", path.removeprefix(home)) if is_at_home else ("", path)


def relative(path: str) -> str:
    """From the working folder, with forward slashes; absolute if it lies outside."""
    absolute, here = os.path.abspath(path), os.path.join(os.getcwd(), "")
    return absolute.removeprefix(here).replace(os.sep, "/")


def command(words: Iterable[str]) -> str:
    """A line that a shell takes for exactly these words, and that is safe to print."""
    return " ".join(home + _quoted(rest) for home, rest in map(_split_home, words))


def in_project(project: str, words: Iterable[str]) -> str:
    return f"{command(['cd', argument(project)])} && {command(words)}" if project else command(words)


def _quoted(word: str) -> str:
    encoding = sys.stdout.encoding or "ascii"
    if plain(word) == word and word.encode(encoding, "replace").decode(encoding) == word:
        # shlex makes five characters of each apostrophe.
        return f'"{word}"' if "'" in word and set(word).isdisjoint('"$`\\!') else shlex.quote(word)
    raw = word.encode(errors="surrogateescape")
    return "$'" + "".join(chr(byte) if chr(byte) in _LITERAL else f"\\x{byte:02x}" for byte in raw) + "'"


def argument(path: str) -> str:
    return os.path.join(".", path) if path.startswith("-") else path
