"""One transcript's part of the text report."""

from __future__ import annotations

import os
from collections.abc import Sequence
from datetime import UTC, datetime

from .. import registry
from ..checking.results import FileReport, Finding, Load, Repair
from ..core.fix import Step
from ..words import count, shortened
from .escape import PROGRAM, argument, command, in_project, path_text, plain, relative
from .terminal import UNBROKEN, Part, Terminal

_MAX_STEPS = 20
_LONGEST_QUOTE = 400
_STYLES = {"error": "bold red", "warning": "yellow"}
_VERDICTS = {
    "healthy": ("healthy", "green"),
    "warnings": ("has warnings", "yellow"),
    "damaged": ("damaged", "bold red"),
}
_LAST_DATE = 2.5e11  # seconds; no later time can be formatted


class FileText:
    def __init__(self, out: Terminal, file: FileReport, id: str = "") -> None:
        """`id` is the session's short id. Without one, the session is named by its path."""
        self.out = out
        self.file = file
        self.id = id

    def heading(self) -> None:
        title, name = self.file.about.title, self._name()
        if title and len(name) + min(len(title), 30) + 4 <= self.out.width:
            self.out.quotation([(name, "bold"), "  "], title)
        else:
            self.out.line((name, "bold"))
            if title:
                self.out.quotation(["  "], title)

    def verdict(self) -> None:
        """The session's health and what today's client loads. Releases are named only if they differ."""
        file, today, worst = self.file, self.file.about.today, self.file.about.worst
        word, style = _VERDICTS[file.health]
        if today.failure:
            self.out.paragraph(["  ", (word, style), ": "], f"{today.clients} {today.failure}", 4)
        elif not file.intended:
            self.out.line("  ", (word, style), ": it has no message to resume")
        else:
            link = ", although" if file.health == "damaged" and today.resumed == file.intended else ":"
            releases = f" ({today.clients})" if today != worst else ""
            self.out.paragraph(["  ", (word, style), f"{link} "], f"resume loads {self._share(today)}{releases}", 4)
        if worst.failure and worst != today:
            self.out.paragraph(["  "], f"{worst.clients} {worst.failure}", 4)
        elif worst.resumed < today.resumed:
            self.out.paragraph(["  "], f"older releases load only {self._share(worst)} ({worst.clients})", 4)

    def _share(self, load: Load) -> str:
        return f"{load.resumed:,} of {count(self.file.intended, 'message')}"

    def first_lost(self) -> None:
        """Quote where the loss begins, unless only older releases lose anything."""
        if (lost := self.file.about.first_lost) and self.file.about.today.resumed < self.file.intended:
            self.out.quotation([f"  first lost {lost.label}, line {lost.line}: "], lost.preview)

    def facts(self) -> None:
        """The agent, the project and the time of the last activity."""
        about, facts = self.file.about, [registry.agent_for(self.file.format).name]
        if about.project:
            facts.append(f"project {path_text(about.project)[:200]}")
        if about.last_active and 0 < about.last_active < _LAST_DATE:
            facts.append(f"last active {datetime.fromtimestamp(about.last_active, UTC).astimezone():%Y-%m-%d %H:%M}")
        if about.project or about.last_active:
            self.out.paragraph(["  "], ", ".join(fact.replace(" ", UNBROKEN) for fact in facts), 4, "dim")

    def in_brief(self, failing: Sequence[Finding], repair: Repair | None = None) -> None:
        """One line that gives the loss, the session and the rule."""
        file = self.file
        lost, lost_before = file.lost_today, file.intended - file.resumed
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
        lead: list[Part] = [(f"{state:>17}", style), "  ", (self._name(), "bold"), why, "  "]
        if file.about.title and self.out.has_room(lead):
            self.out.quotation(lead, file.about.title)
        else:
            self.out.line(*lead[:-1])
        for note in repair.notes if repair else ():
            self.out.paragraph([" " * 19], plain(note), 19)

    def _name(self) -> str:
        key = "" if self.file.session is None else f"  session {plain(self.file.session)}"
        return self.id or path_text(self.file.path) + key

    def findings(self, findings: Sequence[Finding]) -> None:
        """Errors first, and one paragraph for all the findings of a rule."""
        groups: dict[tuple[object, ...], list[Finding]] = {}
        for finding in sorted(findings, key=lambda finding: finding.severity):
            groups.setdefault((finding.rule, finding.severity, finding.fix), []).append(finding)
        for first, *others in groups.values():
            severity, rule = (first.severity, _STYLES[first.severity]), (first.rule, "bold")
            self.out.line(f"  {first.place}: ", severity, " ", rule, f" [{first.fix} fix]" if first.fix else "")
            text = first.message
            if more := sum(finding.occurrences for finding in others):
                places = ", ".join(finding.place for finding in others[:5])
                text += f" (and {more:,} more like it: {places}{', ...' * (more > 5)})"
            self.out.paragraph(["      "], text, 6)
            if first.quote:
                self.out.paragraph(["      "], f'"{plain(shortened(first.quote, _LONGEST_QUOTE))}"', 7)
            for cure in (finding.cure for finding in (first, *others) if finding.cure):
                self.out.line("      ", (command(cure), "cyan"))
            for choice in (place for place in first.related if place.short_id):
                self.out.quotation([f"      --tip {plain(choice.short_id)}  line {choice.line}: "], choice.preview)

    def edits(self, repair: Repair, is_complete: bool) -> None:
        """What the repair achieves, and then each of its edits."""
        file = self.file
        outcome = f"{'' if repair.written else 'would be '}{'' if is_complete else 'partly '}repaired"
        would = "" if repair.written else "would "
        loads = [("resume would load" if would else "resume loads", file.about.today.resumed, repair.resumed_today)]
        if file.resumed < file.about.today.resumed:
            loads.append((f"older releases {would}load", file.resumed, repair.resumed))
        lead: list[Part] = ["  ", (outcome, "bold green" if is_complete else "yellow"), ": "]
        for who, before, after in loads:
            change = f", up from {before:,}" if before < after else f", down from {before:,}" if before > after else ""
            self.out.paragraph(lead, f"{who} {after:,} of {count(repair.intended, 'message')}{change}", 4)
            lead = ["  "]
        for step in repair.steps[:_MAX_STEPS]:
            self.out.paragraph([f"  line {step.line}: ", (step.rule, "bold"), "  "], step.note + _removal(step), 6)
        if len(repair.steps) > _MAX_STEPS:
            self.out.line(f"  ... and {count(len(repair.steps) - _MAX_STEPS, 'more edit')}")

    def leftovers(self, findings: Sequence[Finding], allowed_unsafe: bool) -> None:
        """The findings that a repair left, and why it left them."""
        self.findings(findings)
        if not allowed_unsafe and (rules := sorted({each.rule for each in findings if each.fix == "unsafe"})):
            self.out.paragraph(["  "], f"not applied without --unsafe: the fix for {', '.join(rules)}", 4)
        if any(finding.needs_choice for finding in findings):
            self.out.line("  not repaired without --tip, which chooses the branch")
        for note in filter(None, self.file.repair.notes if self.file.repair else [self.file.about.read_only]):
            self.out.paragraph(["  note: "], plain(note), 4)

    def aftermath(self, written: str, backup: str | None) -> None:
        """Where the result is, how to undo the repair, and how to resume the session."""
        path, about = self.file.path, self.file.about
        if written != path:
            self.out.line(f"  copy:   {path_text(written)}")
        elif backup:
            name = os.path.basename(backup) if self.id else backup if os.path.isabs(path) else relative(backup)
            self.out.line(f"  backup: {path_text(name)}{' (beside it)' if self.id else ''}")
            self.out.line("  undo:   ", (command([PROGRAM, "undo", self.id or argument(path)]), "cyan"))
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
