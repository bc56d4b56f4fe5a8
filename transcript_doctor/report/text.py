"""The report for people: what was lost, why, and what to run next. Worst file first."""

from __future__ import annotations

import os
from collections.abc import Sequence
from datetime import UTC, datetime

from ..results import FileReport, Finding, Repair, Report, Step
from ..words import count
from .escape import argument, command, path_text, plain, relative
from .terminal import UNBROKEN, Part, Terminal

PROGRAM = "transcript-doctor"
_MAX_STEPS = 20
_STYLES = {"error": "bold red", "warning": "yellow"}


class TextReport:
    def __init__(self, report: Report, paths: Sequence[str], flags: Sequence[str]) -> None:
        """`paths` and `flags` are what the user typed, for the commands that we suggest."""
        self.report = report
        self.paths = paths
        self.flags = flags
        self.out = Terminal()
        self.files = sorted((file for file in report.files if file.findings or file.repair), key=self._rank)

    def _rank(self, file: FileReport) -> tuple[bool, bool, int, float]:
        is_urgent = any(finding.rule == "missing-header" and finding.fix for finding in file.findings)
        return (
            not is_urgent,
            not self.report.fails(file.findings),
            file.resumed - file.intended,
            -(file.about.last_active or 0),
        )

    def scan(self) -> None:
        for file in self.files:
            self._heading(file)
            self._loss(file)
            self._findings(file.findings)
            self.out.line()
        self.out.line(self._tally(len(self.report.damaged)))
        self._next(self.report.damaged, repaired=False)

    def repair(self, dry_run: bool) -> None:
        shown = [
            file for file in self.files if self.report.fails(file.findings) or (file.repair and file.repair.written)
        ]
        for file in shown:
            self._heading(file)
            if file.repair and file.repair.steps and (dry_run or file.repair.written):
                self._repaired(file, file.repair, dry_run)
            else:
                self._unrepaired(file)
            self.out.line()
        changed = [file for file in shown if file.repair and file.repair.steps and (dry_run or file.repair.written)]
        left = [
            file
            for file in shown
            if self.report.fails(file.repair.remaining if file in changed and file.repair else file.findings)
        ]
        tally = self._tally(sum(self.report.fails(file.findings) for file in shown)).removesuffix(".")
        verb = "would be repaired" if dry_run else "repaired"
        self.out.line(
            f"{tally}; {len(changed):,} {verb}" + (f", {len(left):,} left with errors." if left else ".")
            if shown
            else tally + "."
        )
        if dry_run and changed:
            self._suggest("Nothing was written. To repair", "repair", *self.flags, *map(argument, self.paths))
        elif not self.report.failures:
            self._next(left, repaired=True)

    def _tally(self, number: int) -> str:
        report = self.report
        parts = [f"{len(report.files) - number:,} healthy"]
        if warned := sum(bool(file.findings) and not report.fails(file.findings) for file in report.files):
            parts[0] += f" ({warned:,} with warnings)"
        parts += [f"{number:,} damaged"] * bool(number)
        tally = f"{count(len(report.files), 'transcript')}: {', '.join(parts)}" if report.files else "No transcripts"
        return tally + (f"; skipped {count(report.skipped, 'other file')}." if report.skipped else ".")

    # One file

    def _heading(self, file: FileReport) -> None:
        about, name = (
            file.about,
            path_text(file.path) + ("" if file.session is None else f"  session {plain(file.session)}"),
        )
        if about.title and len(name) + min(len(about.title), 30) + 4 <= self.out.width:
            self.out.quotation([(name, "bold"), "  "], about.title)
        else:
            self.out.line((name, "bold"))
            if about.title:
                self.out.quotation(["  "], about.title)
        facts = [f"project {plain(about.project)[:200]}"] * bool(about.project)
        if about.last_active and 0 < about.last_active < 2.5e11:
            facts.append(f"last active {datetime.fromtimestamp(about.last_active, UTC).astimezone():%Y-%m-%d %H:%M}")
        if facts:
            self.out.line(("  " + ", ".join(facts), "dim"))

    def _loss(self, file: FileReport) -> None:
        about = file.about
        if about.failure:
            held = (
                f", which holds {count(file.intended, 'message')}" if file.intended and "file" in about.failure else ""
            )
            self.out.paragraph(["  "], f"{about.clients} {about.failure}{held}", 4)
        elif file.resumed < file.intended:
            self.out.paragraph(
                ["  resume loads ", (f"{file.resumed:,} of {count(file.intended, 'message')}", "bold red"), " "],
                f"({about.clients})",
                4,
            )
        if lost := about.first_lost:
            self.out.quotation([f"  first lost {lost.label}, line {lost.line}: "], lost.preview)

    def _findings(self, findings: Sequence[Finding]) -> None:
        groups: dict[tuple[object, ...], list[Finding]] = {}
        for finding in sorted(findings, key=lambda finding: finding.severity):
            groups.setdefault((finding.rule, finding.severity, finding.fix), []).append(finding)
        for first, *others in groups.values():
            place = f":{first.line}" if first.seq is None else f"seq {first.seq}"
            lead: list[Part] = [
                f"  {place} ",
                (first.severity, _STYLES[first.severity]),
                " ",
                (first.rule, "bold"),
                "  ",
            ]
            text = first.message
            if more := sum(finding.occurrences for finding in others):
                lines = ", ".join(str(finding.line if first.seq is None else finding.seq) for finding in others[:5])
                text += f" (and {more:,} more like it, at {lines}{', ...' * (more > 5)})"
            self.out.paragraph(lead, text + (f" [{first.fix}{UNBROKEN}fix]" if first.fix else ""), 6)
            if first.rule == "competing-tips":
                for choice in first.related:
                    self.out.quotation([f"      --tip {plain(choice.short_id)}  line {choice.line}: "], choice.preview)

    def _repaired(self, file: FileReport, repair: Repair, dry_run: bool) -> None:
        before = f"{file.resumed:,} of {count(file.intended, 'message')}"
        after = f"{repair.resumed:,} of {repair.intended:,}"
        self.out.line(f"  resume loads {before} before, ", (after, "bold green"), " after")
        self._steps(repair.steps)
        self._leftovers(repair.remaining, repair.notes)
        if not dry_run:
            self._aftermath(file, repair)

    def _steps(self, steps: Sequence[Step]) -> None:
        for step in steps[:_MAX_STEPS]:
            self.out.paragraph([f"  :{step.line} ", (step.rule, "bold"), "  "], step.note, 6)
        if len(steps) > _MAX_STEPS:
            self.out.line(f"  ... and {count(len(steps) - _MAX_STEPS, 'more edit')}")

    def _unrepaired(self, file: FileReport) -> None:
        self._loss(file)
        notes = file.repair.notes if file.repair else (file.about.read_only,) * bool(file.about.read_only)
        self._leftovers(file.findings, notes)
        if file.repair and file.repair.written:
            self._aftermath(file, file.repair)

    def _leftovers(self, findings: Sequence[Finding], notes: Sequence[str]) -> None:
        failing = [finding for finding in findings if self.report.fails((finding,))]
        self._findings(failing)
        if "--unsafe" not in self.flags and (rules := sorted({each.rule for each in failing if each.fix == "unsafe"})):
            self.out.paragraph(["  "], f"withheld for want of --unsafe: the fix for {', '.join(rules)}", 4)
        if any(finding.rule == "competing-tips" for finding in failing):
            self.out.line("  withheld for want of --tip: the choice of branch")
        for note in notes:
            self.out.paragraph(["  note: "], plain(note), 4)

    def _aftermath(self, file: FileReport, repair: Repair) -> None:
        if repair.written != file.path:
            self.out.line(f"  copy:   {path_text(repair.written or '')}")
        elif repair.backup:
            self.out.line(
                f"  backup: {path_text(repair.backup if os.path.isabs(file.path) else relative(repair.backup))}"
            )
            self.out.line("  undo:   ", (command([PROGRAM, "undo", argument(file.path)]), "cyan"))
        if file.about.resume:
            enter = f"{command(['cd', file.about.project])} && " if file.about.project and file.format != "pi" else ""
            self.out.line("  resume: ", (enter + command(file.about.resume), "cyan"))
        self.out.line("  A running client keeps the old history in memory: restart it.")

    # What to do next

    def _next(self, damaged: Sequence[FileReport], repaired: bool) -> None:
        def standing(file: FileReport) -> list[Finding]:
            found = file.repair.remaining if file.repair and file.repair.steps else file.findings
            return [finding for finding in found if self.report.fails((finding,))]

        if not (damaged := sorted(damaged, key=self._rank)):
            return
        safe = [file for file in damaged if not repaired and any(each.fix == "safe" for each in standing(file))]
        risky = [file for file in damaged if "--unsafe" not in self.flags and any(each.fix for each in standing(file))]
        choices = [file for file in damaged if any(each.rule == "competing-tips" for each in standing(file))]
        if safe:
            whole = [file for file in safe if all(each.fix == "safe" for each in standing(file))]
            restored = sum(file.intended - file.resumed for file in whole)
            goal = f"To restore {count(restored, 'message')}" if restored else "To repair"
            paths = [safe[0].path] if len(safe) == 1 else self.paths
            self._suggest(goal, "repair", *self.flags, *map(argument, paths))
        elif risky:
            self._suggest(
                "To preview the unsafe fixes", "repair", *self.flags, "--unsafe", "--dry-run", argument(risky[0].path)
            )
        elif choices:
            self._suggest("To compare the branches", "show", argument(choices[0].path))
        else:
            self._suggest("No repair can help. To read why", "explain", standing(damaged[0])[0].rule)

    def _suggest(self, goal: str, *words: str) -> None:
        line = command([PROGRAM, *words])
        gap = " " if len(goal) + len(line) + 2 <= self.out.width else "\n  "
        self.out.line(f"{goal}:{gap}", (line, "bold cyan"))
