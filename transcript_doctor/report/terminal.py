"""Lines for a terminal. Nothing printed here is ever read as markup."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from time import monotonic
from typing import TYPE_CHECKING

from ..checking.results import Outcome, command_for
from ..patterns import lazy_pattern
from .escape import PROGRAM, command, plain

if TYPE_CHECKING:
    from rich.console import Console

Part = str | tuple[str, str]  # text, or text and a style

UNBROKEN = "\N{NO-BREAK SPACE}"  # `paragraph` prints this as a space, but does not wrap at it.

_PIPE_WIDTH, _NARROWEST = 120, 40
# A command in backticks, and a word such as "line" with its number.
_KEPT_TOGETHER = lazy_pattern(r"`[^`]*`|\b(?:lines?|seq) \d")
_QUIET_SECONDS = 0.5  # A run that is over sooner shows no progress bar.
_SURELY_LONG = 150 << 20  # With this many bytes to read, the bar is shown at once.


class Terminal:
    @cached_property
    def console(self) -> Console:
        # Importing rich costs more than scanning a small file, so a healthy run does without it.
        from rich.console import Console

        return Console(highlight=False, markup=False, emoji=False)

    @cached_property
    def width(self) -> int:
        """The terminal's width. In a pipe it is the variable COLUMNS, or else a fixed width."""
        columns = os.environ.get("COLUMNS", "")
        piped = int(columns) if re.fullmatch(r"[1-9][0-9]{0,3}", columns) else _PIPE_WIDTH
        return max(_NARROWEST, self.console.width if sys.stdout.isatty() else piped)

    def line(self, *parts: Part) -> None:
        """Print one line. It is never wrapped, so that a path or a command can be copied."""
        if all(isinstance(part, str) for part in parts) or not sys.stdout.isatty():
            print("".join(part if isinstance(part, str) else part[0] for part in parts))
        else:
            from rich.text import Text

            self.console.print(Text.assemble(*parts), soft_wrap=True)

    def paragraph(self, lead: list[Part], text: str, indent: int, style: str = "") -> None:
        """Print our own words after a lead, wrapped with a hanging indent."""
        if text.isprintable() and text.strip() == text and 0 < len(text) <= self.width - _length(lead):
            self.line(*lead, (text, style) if style else text)
            return
        import textwrap  # The short lines of a healthy scan are spared the import.

        used, text = _length(lead), _KEPT_TOGETHER.sub(lambda found: found[0].replace(" ", UNBROKEN), text)
        lines = textwrap.wrap(
            text,
            self.width,
            initial_indent=" " * used,
            subsequent_indent=" " * indent,
            break_on_hyphens=False,
            break_long_words=False,
        )
        lines = [line.replace(UNBROKEN, " ") for line in lines]
        # At the start of a line, two colons would be a command to GitHub's runner.
        later = [line.replace("::", "\\x3a:", 1) if line.lstrip().startswith("::") else line for line in lines[1:]]
        for line in (lines[0][used:] if lines else "", *later):
            self.line(*lead, (line, style) if style else line)
            lead = []

    def suggest(self, goal: str, words: Sequence[str]) -> None:
        """Print one of our own commands, beside its goal or, if that would wrap, below it."""
        line = command([PROGRAM, *words])
        if len(goal) + len(line) + 2 <= self.width:
            self.line(f"{goal}: ", (line, "bold cyan"))
        else:
            self.paragraph([], f"{goal}:", 0)
            self.line("  ", (line, "bold cyan"))

    def advise(self, goal: str, words: Sequence[str], arguments: Sequence[str]) -> None:
        """Suggest the command `words` with these arguments. Where no command helps, `goal` says what does."""
        if words:
            self.suggest(goal, command_for(words, arguments))
        else:
            self.paragraph([], goal, 2)

    def has_room(self, lead: list[Part]) -> bool:
        """Whether enough of the line is left after the lead for a useful quotation."""
        return _length(lead) + 20 <= self.width

    def quotation(self, lead: list[Part], text: str) -> None:
        """Print text of the transcript after a lead, in quotes, cut to fit the rest of the line."""
        from rich.cells import cell_len, set_cell_size

        room, text = max(self.width - _length(lead) - 2, 12), plain(text)
        self.line(
            *lead, '"' + (text if cell_len(text) <= room else set_cell_size(text, room - 3).rstrip() + "...") + '"'
        )


def _length(parts: list[Part]) -> int:
    return sum(len(part if isinstance(part, str) else part[0]) for part in parts)


def with_progress(outcomes: Iterator[Outcome], paths: list[str]) -> Iterator[Outcome]:
    """Show a bar on stderr, if that is a terminal and the run is long."""
    if not sys.stderr.isatty():
        yield from outcomes
        return
    sizes = {path: 1 + (os.path.getsize(path) if os.path.isfile(path) else 0) for path in paths}
    started, done, total = monotonic(), 0, sum(sizes.values())
    while total < _SURELY_LONG and monotonic() - started < _QUIET_SECONDS:
        if not (outcome := next(outcomes, None)):
            return
        done += sizes[outcome.path]
        yield outcome
    from rich.console import Console
    from rich.progress import Progress

    # A refresh thread would receive the signals that the main thread blocks during a write, so there is none.
    with Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as progress:
        task, drawn = progress.add_task("Reading transcripts", total=total, completed=done), 0.0
        for outcome in outcomes:
            progress.advance(task, sizes[outcome.path])
            if monotonic() - drawn > 0.1:
                progress.refresh()
                drawn = monotonic()
            yield outcome
