"""What the hook says inside the client."""

from __future__ import annotations

from ..checking.advice import advice_for
from ..checking.config import Settings
from ..commands.hook import Verdict
from ..words import count
from .escape import PROGRAM, command, plain
from .file_text import name_for


def warning(verdict: Verdict) -> str:
    file, event = verdict.file, verdict.event
    lost = file.lost_today
    rules = ", ".join(dict.fromkeys(finding.rule for finding in file.findings if finding.severity == "error"))
    problem = f"{count(lost, 'message')} of this session {'was' if lost == 1 else 'were'} not loaded"
    opening = f"{PROGRAM}: {problem if lost else 'this session is damaged'} ({rules})."
    if verdict.is_repaired:
        return f"{opening} The file is repaired now, with a backup. Type {plain(event.reload)} to load it again."
    goal, words, _ = advice_for(file, Settings(client=event.release))
    if not words:
        return f"{opening}\n{goal}"
    step = f"{goal}: {command([PROGRAM, *words, *([verdict.short_id] if verdict.short_id else name_for(file))])}"
    if words[0] != "repair":
        return f"{opening}\n{step}"
    if event.reload:
        return f"{opening}\n{step}\nThen type {plain(event.reload)}"
    return f"{opening} Quit the client first.\n{step}"
