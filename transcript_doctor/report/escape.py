"""Transcript text and file names are untrusted. Here they are made to stay text."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable

PROGRAM = "transcript-doctor"


def plain(text: str) -> str:
    """One line that a terminal or a CI log shows as it is and does not obey."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)
    return text.replace("##[", "#\\x23[")  # GitHub's older workflow commands work anywhere in a line


def readable(path: str) -> str:
    """A path as Unicode, whatever the locale made of its bytes."""
    return path.encode(errors="surrogateescape").decode(errors="backslashreplace")


def path_text(path: str) -> str:
    """A path that is safe at the start of a line, where `::` would begin a workflow command."""
    text = plain(readable(path))
    return "./" + text if text.lstrip().startswith("::") else text


def relative(path: str) -> str:
    """From the working folder, with forward slashes; absolute if it lies outside."""
    absolute, here = os.path.abspath(path), os.path.join(os.getcwd(), "")
    return absolute.removeprefix(here).replace(os.sep, "/")


def command(words: Iterable[str]) -> str:
    return plain(shlex.join(map(readable, words)))


def argument(path: str) -> str:
    return os.path.join(".", path) if path.startswith("-") else path
