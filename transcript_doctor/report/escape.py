"""Escaping for transcript text and file names, which are untrusted, so that no terminal or shell obeys them."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Sequence

from ..system import shell
from ..system.paths import working_folder

PROGRAM = "transcript-doctor"

_OBEYED = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    """The text on one line, with every character that a terminal or a CI log would obey spelled as an escape."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)
    return text.replace("##[", "#\\x23[")  # GitHub's older workflow commands work anywhere in a line.


def readable(path: str) -> str:
    """The path as valid Unicode. Bytes that the locale could not decode become escapes."""
    return path.encode(errors="surrogateescape").decode(errors="backslashreplace")


def printable(text: str) -> str:
    """Like `plain`, but line breaks and tabs are kept."""
    return _OBEYED.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def path_text(path: str) -> str:
    """A path that is safe at the start of a line, where `::` would begin a workflow command."""
    text = plain(readable("".join(shell.split_home(path))))
    return "./" + text if text.lstrip().startswith("::") else text


def relative(path: str) -> str:
    """The path from the working folder, with forward slashes. A path outside that folder stays absolute."""
    absolute, here = os.path.abspath(path), os.path.join(working_folder(), "")
    return absolute.removeprefix(here).replace(os.sep, "/")


def command(words: Iterable[str]) -> str:
    """A line that a shell takes for exactly these words, and that is safe to print."""
    return shell.command_line(words, _can_be_printed)


def in_project(project: str, words: Sequence[str]) -> list[str]:
    """The lines that run a client's command in the project's folder, if there is one."""
    return shell.lines_in_folder(argument(project), words, _can_be_printed)


def _can_be_printed(text: str) -> bool:
    encoding = sys.stdout.encoding or "ascii"
    return plain(text) == text and text.encode(encoding, "replace").decode(encoding) == text


def argument(path: str) -> str:
    """The path in a form that no command takes for an option."""
    return os.path.join(".", path) if path.startswith("-") else path
