"""What `rescue` says."""

from __future__ import annotations

from ..commands.rescue import Rescued
from ..words import count, file_size
from .escape import in_project, path_text, plain
from .terminal import Terminal


def print_rescued(done: Rescued) -> None:
    out = Terminal()
    verb = "Wrote" if done.written else "Would write"
    out.quotation([f"{verb} a new session of {count(done.messages, 'message')} ({file_size(done.size)}): "], done.title)
    out.line("  ", (path_text(done.path), "bold"))
    for each in done.left_out:
        out.paragraph(["  left out: "], f"{each.what}: {each.number:,} ({file_size(each.size)})", 4)
    for note in done.notes:
        out.paragraph(["  note: "], plain(note), 4)
    out.line("The original is unchanged." if done.written else "Nothing was written.")
    if done.written and done.resume:
        out.line("To go on in it:")
        commands = filter(None, [done.import_command, done.resume])
        for line in dict.fromkeys(line for words in commands for line in in_project(done.project, words)):
            out.line("  ", (line, "bold cyan"))
