"""The report for people: the worst file first, and at the end the command to run next."""

from __future__ import annotations

from collections.abc import Sequence

from ..commands.results import FileReport, Finding, Report
from ..words import count
from .escape import PROGRAM, argument, command
from .file_text import FileText
from .terminal import Terminal

_MAX_WARNED = 5  # more files with only warnings would push the damaged ones off the screen

Damaged = list[tuple[FileReport, list[Finding]]]


class TextReport:
    def __init__(self, report: Report, paths: Sequence[str], flags: Sequence[str]) -> None:
        """`paths` and `flags` are what the user typed, for the commands that we suggest."""
        self.report = report
        self.paths = paths
        self.flags = flags
        self.out = Terminal()
        self.damaged = sorted((file for file in report.files if report.failing(file.findings)), key=_rank)
        self.warned = [file for file in report.files if file.findings and not report.failing(file.findings)]

    def scan(self) -> None:
        for file in self.damaged + self.warned[:_MAX_WARNED]:
            text = FileText(self.out, file)
            text.heading()
            text.loss()
            text.findings(file.findings)
            self.out.line()
        if unlisted := self.warned[_MAX_WARNED:]:
            self.out.line(f"Only warnings in {count(len(unlisted), 'more transcript')}; --strict lists them all.")
        self.out.line(self._tally() + ".")
        self._next([(file, self.report.failing(file.findings)) for file in self.damaged], tried_repair=False)

    def repair(self, dry_run: bool) -> None:
        changed = 0
        left: Damaged = []
        copied = [file for file in self.report.files if file.repair and file.repair.written]
        for file in self.damaged or copied:
            text, repair, standing = FileText(self.out, file), file.repair, file.findings
            text.heading()
            if repair and repair.steps and (dry_run or repair.written):
                changed, standing = changed + 1, repair.remaining
                text.edits(repair)
            else:
                text.loss()
            text.leftovers(failing := self.report.failing(standing), "--unsafe" in self.flags)
            if failing:
                left.append((file, failing))
            if repair and repair.written:
                text.aftermath(repair.written, repair.backup)
            self.out.line()
        outcome = f"; {changed:,} {'would be repaired' if dry_run else 'repaired'}" if self.damaged else ""
        self.out.line(self._tally() + outcome + (f", {len(left):,} left with errors." if left else "."))
        if dry_run and changed:
            self._suggest("Nothing was written. To repair", "repair", *self.flags, *map(argument, self.paths))
        elif not self.report.failures:
            self._next(left, tried_repair=True)

    def _tally(self) -> str:
        files, skipped = self.report.files, self.report.skipped
        tally = (
            f"{count(len(files), 'transcript')}: {len(files) - len(self.damaged):,} healthy"
            if files
            else "No transcripts"
        )
        tally += f" ({len(self.warned):,} with warnings)" if self.warned else ""
        tally += f", {len(self.damaged):,} damaged" if self.damaged else ""
        return tally + (f"; skipped {count(skipped, 'other file')}" if skipped else "")

    def _next(self, damaged: Damaged, tried_repair: bool) -> None:
        safe = [(file, found) for file, found in damaged if any(each.fix == "safe" for each in found)]
        fixable = next((file for file, found in damaged if any(each.fix for each in found)), None)
        forked = next((file for file, found in damaged if any(each.needs_choice for each in found)), None)
        if safe and not tried_repair:
            restored = sum(
                file.intended - file.resumed for file, found in safe if all(each.fix == "safe" for each in found)
            )
            goal = f"To restore {count(restored, 'message')}" if restored else "To repair"
            self._suggest(
                goal, "repair", *self.flags, *map(argument, [safe[0][0].path] if len(safe) == 1 else self.paths)
            )
        elif fixable and "--unsafe" not in self.flags:
            words = ["repair", *self.flags, "--unsafe", "--dry-run", argument(fixable.path)]
            self._suggest("To preview the unsafe fixes", *words)
        elif forked:
            self._suggest("To compare the branches", "show", argument(forked.path))
        elif damaged:
            self._suggest("No repair can help. To read why", "explain", damaged[0][1][0].rule)

    def _suggest(self, goal: str, *words: str) -> None:
        line = command([PROGRAM, *words])
        gap = " " if len(goal) + len(line) + 2 <= self.out.width else "\n  "
        self.out.line(f"{goal}:{gap}", (line, "bold cyan"))


def _rank(file: FileReport) -> tuple[bool, int, float]:
    is_urgent = any(finding.urgent for finding in file.findings)
    return not is_urgent, file.resumed - file.intended, -(file.about.last_active or 0)
