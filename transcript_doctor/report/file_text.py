"""One transcript's part of the text report."""

from __future__ import annotations

import os
from collections.abc import Sequence
from datetime import UTC, datetime

from ..commands.results import FileReport, Finding, Repair
from ..planning.edits import Step
from ..words import count
from .escape import PROGRAM, argument, command, path_text, plain, relative
from .terminal import UNBROKEN, Part, Terminal

_MAX_STEPS = 20
_STYLES = {"error": "bold red", "warning": "yellow"}
_LAST_DATE = 2.5e11  # seconds; no later time can be formatted


class FileText:
    def __init__(self, out: Terminal, file: FileReport) -> None:
        self.out = out
        self.file = file

    def heading(self) -> None:
        about, session = self.file.about, self.file.session
        name = path_text(self.file.path) + ("" if session is None else f"  session {plain(session)}")
        if about.title and len(name) + min(len(about.title), 30) + 4 <= self.out.width:
            self.out.quotation([(name, "bold"), "  "], about.title)
        else:
            self.out.line((name, "bold"))
            if about.title:
                self.out.quotation(["  "], about.title)
        facts = [f"project {plain(about.project)[:200]}"] if about.project else []
        if about.last_active and 0 < about.last_active < _LAST_DATE:
            facts.append(f"last active {datetime.fromtimestamp(about.last_active, UTC).astimezone():%Y-%m-%d %H:%M}")
        if facts:
            self.out.line(("  " + ", ".join(facts), "dim"))

    def loss(self) -> None:
        file, about = self.file, self.file.about
        loaded = f"{file.resumed:,} of {count(file.intended, 'message')}"
        if file.resumed < file.intended:
            why = f"{about.clients} {about.failure}".strip()
            self.out.paragraph(["  resume loads ", (loaded, "bold red"), " "], f"({why})", 4)
        if lost := about.first_lost:
            self.out.quotation([f"  first lost {lost.label}, line {lost.line}: "], lost.preview)

    def findings(self, findings: Sequence[Finding]) -> None:
        """Errors first, and one paragraph for all the findings of a rule."""
        groups: dict[tuple[object, ...], list[Finding]] = {}
        for finding in sorted(findings, key=lambda finding: finding.severity):
            groups.setdefault((finding.rule, finding.severity, finding.fix), []).append(finding)
        for first, *others in groups.values():
            severity, rule = (first.severity, _STYLES[first.severity]), (first.rule, "bold")
            lead: list[Part] = [f"  {_place(first)} ", severity, " ", rule, "  "]
            text = first.message
            if more := sum(finding.occurrences for finding in others):
                text += f" (and {more:,} more like it: {', '.join(map(_place, others[:5]))}{', ...' * (more > 5)})"
            self.out.paragraph(lead, text + (f" [{first.fix}{UNBROKEN}fix]" if first.fix else ""), 6)
            for choice in (place for place in first.related if place.short_id):
                self.out.quotation([f"      --tip {plain(choice.short_id)}  line {choice.line}: "], choice.preview)

    def edits(self, repair: Repair) -> None:
        before = f"{self.file.resumed:,} of {count(self.file.intended, 'message')}"
        after = f"{repair.resumed:,} of {repair.intended:,}"
        self.out.line(f"  resume loads {before} before, ", (after, "bold green"), " after")
        for step in repair.steps[:_MAX_STEPS]:
            self.out.paragraph([f"  :{step.line} ", (step.rule, "bold"), "  "], step.note + _removal(step), 6)
        if len(repair.steps) > _MAX_STEPS:
            self.out.line(f"  ... and {count(len(repair.steps) - _MAX_STEPS, 'more edit')}")

    def leftovers(self, findings: Sequence[Finding], allowed_unsafe: bool) -> None:
        """What a repair did not mend, and why."""
        self.findings(findings)
        if not allowed_unsafe and (rules := sorted({each.rule for each in findings if each.fix == "unsafe"})):
            self.out.paragraph(["  "], f"withheld for want of --unsafe: the fix for {', '.join(rules)}", 4)
        if any(finding.needs_choice for finding in findings):
            self.out.line("  withheld for want of --tip: the choice of branch")
        for note in filter(None, self.file.repair.notes if self.file.repair else [self.file.about.read_only]):
            self.out.paragraph(["  note: "], plain(note), 4)

    def aftermath(self, written: str, backup: str | None) -> None:
        path, about = self.file.path, self.file.about
        if written != path:
            self.out.line(f"  copy:   {path_text(written)}")
        elif backup:
            self.out.line(f"  backup: {path_text(backup if os.path.isabs(path) else relative(backup))}")
            self.out.line("  undo:   ", (command([PROGRAM, "undo", argument(path)]), "cyan"))
        if about.resume:
            enter = f"{command(['cd', about.project])} && " if about.project else ""
            self.out.line("  resume: ", (enter + command(about.resume), "cyan"))
        self.out.line("  A running client keeps the old history in memory: restart it.")


def _removal(step: Step) -> str:
    if not step.removed_bytes:
        return ""
    return f" (removes {count(step.removed_lines, 'line')}, {count(step.removed_bytes, 'byte')})"


def _place(finding: Finding) -> str:
    return f":{finding.line}" if finding.seq is None else f"seq {finding.seq}"
