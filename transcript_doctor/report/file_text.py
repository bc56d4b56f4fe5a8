"""One transcript's part of the text report."""

from __future__ import annotations

import os
from collections.abc import Sequence
from datetime import UTC, datetime

from ..checking.results import FileReport, Finding, Load, Repair
from ..planning.edits import Step
from ..words import count, shortened
from .escape import PROGRAM, argument, command, in_project, path_text, plain, relative
from .terminal import UNBROKEN, Part, Terminal

_MAX_STEPS = 20
_LONGEST_QUOTE = 400
_STYLES = {"error": "bold red", "warning": "yellow"}
_LAST_DATE = 2.5e11  # seconds; no later time can be formatted


class FileText:
    def __init__(self, out: Terminal, file: FileReport) -> None:
        self.out = out
        self.file = file

    def heading(self) -> None:
        about, name = self.file.about, self._name()
        if about.title and len(name) + min(len(about.title), 30) + 4 <= self.out.width:
            self.out.quotation([(name, "bold"), "  "], about.title)
        else:
            self.out.line((name, "bold"))
            if about.title:
                self.out.quotation(["  "], about.title)
        facts = [f"project {path_text(about.project)[:200]}"] if about.project else []
        if about.last_active and 0 < about.last_active < _LAST_DATE:
            facts.append(f"last active {datetime.fromtimestamp(about.last_active, UTC).astimezone():%Y-%m-%d %H:%M}")
        if facts:
            self.out.line(("  " + ", ".join(facts), "dim"))

    def loss(self) -> None:
        """Today's client first; then older ones, if they fare worse."""
        today, worst = self.file.about.today, self.file.about.worst
        if today.resumed < self.file.intended or today.failure or worst.resumed < today.resumed:
            self._load("  resume loads ", today)
        if worst.resumed < today.resumed:
            self._load("  older releases load only ", worst)
        if lost := self.file.about.first_lost:
            self.out.quotation([f"  first lost {lost.label}, line {lost.line}: "], lost.preview)

    def _load(self, lead: str, load: Load) -> None:
        loaded = f"{load.resumed:,} of {count(self.file.intended, 'message')}"
        style = "bold red" if load.resumed < self.file.intended else "green"
        self.out.paragraph([lead, (loaded, style), " "], f"({f'{load.clients} {load.failure}'.strip()})", 4)

    def in_brief(self, failing: Sequence[Finding], id: str, repair: Repair | None = None) -> None:
        """One line: what it costs, the file, and why."""
        file = self.file
        lost, lost_before = file.intended - file.about.today.resumed, file.intended - file.resumed
        if repair:
            state, style = ("partly repaired", "yellow") if failing else ("repaired", "green")
        elif any(finding.urgent for finding in failing):
            state, style = "URGENT", "bold red"
        elif lost_before and not lost:
            state, style = f"{lost_before:,} on old clients", "yellow"
        else:
            state, style = f"{lost:,} of {file.intended:,} lost" if lost else "damaged", "red"
        rules = list(dict.fromkeys(finding.rule for finding in failing or file.findings))
        why = f"  {rules[0]}{f' +{len(rules) - 1}' if rules[1:] else ''}"
        lead: list[Part] = [(f"{state:>17}", style), "  ", (id or self._name(), "bold"), why, "  "]
        if file.about.title and self.out.has_room(lead):
            self.out.quotation(lead, file.about.title)
        else:
            self.out.line(*lead[:-1])
        for note in repair.notes if repair else ():
            self.out.paragraph([" " * 19], plain(note), 19)

    def _name(self) -> str:
        return path_text(self.file.path) + (
            "" if self.file.session is None else f"  session {plain(self.file.session)}"
        )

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
            if first.quote:
                self.out.paragraph(["      "], f'"{plain(shortened(first.quote, _LONGEST_QUOTE))}"', 7)
            for cure in (finding.cure for finding in (first, *others) if finding.cure):
                self.out.line("      ", (command(cure), "cyan"))
            for choice in (place for place in first.related if place.short_id):
                self.out.quotation([f"      --tip {plain(choice.short_id)}  line {choice.line}: "], choice.preview)

    def edits(self, repair: Repair) -> None:
        file = self.file
        loads = [("resume loads", file.about.today.resumed, repair.resumed_today)]
        if file.resumed < file.about.today.resumed:
            loads.append(("older releases load", file.resumed, repair.resumed))
        for who, before, after in loads:
            lead = f"  {who} {before:,} of {count(file.intended, 'message')} before, "
            self.out.line(lead, (f"{after:,} of {repair.intended:,}", "bold green"), " after")
        for step in repair.steps[:_MAX_STEPS]:
            self.out.paragraph([f"  :{step.line} ", (step.rule, "bold"), "  "], step.note + _removal(step), 6)
        if len(repair.steps) > _MAX_STEPS:
            self.out.line(f"  ... and {count(len(repair.steps) - _MAX_STEPS, 'more edit')}")

    def leftovers(self, findings: Sequence[Finding], allowed_unsafe: bool) -> None:
        """What a repair did not mend, and why."""
        self.findings(findings)
        if not allowed_unsafe and (rules := sorted({each.rule for each in findings if each.fix == "unsafe"})):
            self.out.paragraph(["  "], f"not applied without --unsafe: the fix for {', '.join(rules)}", 4)
        if any(finding.needs_choice for finding in findings):
            self.out.line("  not repaired without --tip, which chooses the branch")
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
            for number, line in enumerate(in_project(about.project, about.resume)):
                self.out.line("          " if number else "  resume: ", (line, "cyan"))


def name_for(file: FileReport) -> list[str]:
    """The arguments that name this session to `show`, `rescue` or `export`."""
    return [argument(file.path), *([] if file.session is None else ["--session", file.session])]


def _removal(step: Step) -> str:
    if not step.removed_bytes:
        return ""
    lines = f"{count(step.removed_lines, 'line')}, " if step.removed_lines else ""
    return f" (removes {lines}{count(step.removed_bytes, 'byte')})"


def _place(finding: Finding) -> str:
    return f":{finding.line}" if finding.seq is None else f"seq {finding.seq}"
