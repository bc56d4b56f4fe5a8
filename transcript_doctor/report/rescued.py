"""What `rescue` says."""

from __future__ import annotations

from ..commands.rescue import Rescued
from ..words import count
from .escape import in_project, path_text, plain
from .terminal import Terminal


def print_rescued(done: Rescued) -> None:
    out = Terminal()
    size = f"{done.size / 1e6:,.1f} MB" if done.size >= 1e6 else f"{max(1, done.size // 1000)} KB"
    verb = "Wrote" if done.written else "Would write"
    out.quotation([f"{verb} a new session of {count(done.messages, 'message')} ({size}): "], done.title)
    out.line("  ", (path_text(done.path), "bold"))
    for note in done.notes:
        out.paragraph(["  note: "], plain(note), 4)
    out.line("The original is unchanged." if done.written else "Nothing was written.")
    if done.written and done.resume:
        out.line("To go on in it:")
        for line in in_project(done.project, done.resume):
            out.line("  ", (line, "bold cyan"))
