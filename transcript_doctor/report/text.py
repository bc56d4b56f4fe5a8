"""The report for people, which ends with the command to run next."""

from __future__ import annotations

import re
import sys
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from ..checking.config import Settings
from ..checking.results import REPAIR, FileReport, Finding, Report
from ..sessions.discover import STANDARD_INPUT
from ..words import count, short_ids
from .escape import PROGRAM, argument, path_text, plain
from .file_text import FileText, name_for
from .terminal import Terminal

_MAX_DETAILED = 3  # with more damaged files than this, each gets one line
_MAX_WARNED = 5  # more files with only warnings would push the damaged ones off the screen
_MAX_CAVEATS = 3

Damaged = list[tuple[FileReport, list[Finding]]]


class TextReport:
    def __init__(
        self, report: Report, paths: Sequence[str], flags: Sequence[str], settings: Settings, has_stdin: bool = False
    ) -> None:
        """`paths` and `flags` are what the user typed, for the commands that we suggest."""
        self.report = report
        self.piped = next((file for file in report.files if has_stdin and file.path == STANDARD_INPUT), None)
        self.paths = [path for path in paths if not (has_stdin and path == STANDARD_INPUT)]
        self.flags = flags
        self.settings = settings
        self.out = Terminal()
        self.damaged = sorted((file for file in report.files if report.failing(file.findings)), key=_rank)
        self.warned = [file for file in report.files if file.findings and not report.failing(file.findings)]

    def scan(self) -> None:
        urgent = [file for file in self.damaged if _is_urgent(file)]
        is_brief = len(self.damaged) > _MAX_DETAILED
        warned = [] if is_brief else self.warned[:_MAX_WARNED]
        for file in urgent[:_MAX_DETAILED] if is_brief else self.damaged + warned:
            text = FileText(self.out, file)
            text.heading()
            text.loss()
            text.findings(file.findings)
            self.out.line()
        if is_brief:
            for file in reversed(self.damaged):  # the end of the list is what stays in view
                FileText(self.out, file).in_brief(self.report.failing(file.findings), self._id(file))
            self.out.line()
        if unlisted := len(self.warned) - len(warned):
            self.out.line(f"Only warnings in {count(unlisted, 'more transcript')}; --strict lists them all.")
        for vanished in self.report.vanished:
            self.out.paragraph([(path_text(vanished.path), "bold"), "  "], plain(vanished.message), 4)
        known = f"; {count(self.report.known, 'finding')} in the baseline" if self.report.known else ""
        self._end(f"{self._tally()}{known}.")
        # No later command can read standard input again, so none that we suggest may name it.
        on_disk = [file for file in self.damaged if file is not self.piped]
        if is_brief:
            self.out.suggest("To look into the worst", ["show", *self._name(on_disk[0])])
        if urgent:
            self.out.line(
                (
                    f"URGENT: do not start the client before you mend the {count(len(urgent), 'urgent file')} above.",
                    "bold red",
                )
            )
        if len(on_disk) < len(self.damaged):
            self.out.paragraph([], f"To mend the input, save it in a file, and run `{PROGRAM} show` on that file.", 2)
        self._next([(file, self.report.failing(file.findings)) for file in on_disk], tried_repair=False)

    def repair(self, dry_run: bool) -> None:
        changed = 0
        left: Damaged = []
        copied = [file for file in self.report.files if file.repair and file.repair.written]
        is_brief = len(self.damaged) > _MAX_DETAILED and not dry_run  # a dry run is there to show the edits
        for file in self.damaged[::-1] if is_brief else self.damaged or copied:
            text, repair = FileText(self.out, file), file.repair
            edited = repair if repair and repair.steps and (dry_run or repair.written) else None
            changed += bool(edited)
            if failing := self.report.failing(edited.remaining if edited else file.findings):
                left.append((file, failing))
            if is_brief:
                text.in_brief(failing, self._id(file), edited)
                continue
            text.heading()
            if edited:
                text.edits(edited)
            else:
                text.loss()
            text.leftovers(failing, "--unsafe" in self.flags)
            if repair and repair.written:
                text.aftermath(repair.written, repair.backup)
            self.out.line()
        outcome = f"; {changed:,} {'would be repaired' if dry_run else 'repaired'}" if self.damaged else ""
        self._end(self._tally() + outcome + (f", {len(left):,} left with errors." if left else "."))
        if is_brief and changed and "--no-backup" not in self.flags:
            self.out.line(f"Each has a backup beside it; `{PROGRAM} undo FILE` takes a repair back.")
        if dry_run and changed:
            self.out.suggest("Nothing was written. To repair", ["repair", *self.flags, *map(argument, self.paths)])
        elif left and not self.report.failures:
            self._next(sorted(left, key=lambda each: _rank(each[0])), tried_repair=True)

    def _id(self, file: FileReport) -> str:
        """What names the session on a terminal, where the agents' paths would take two lines; else nothing."""
        is_found_by_id = not self.paths and file.id in self._ids and (file.session or file.id in file.path)
        return self._ids[file.id] if is_found_by_id and sys.stdout.isatty() else ""

    def _name(self, file: FileReport) -> list[str]:
        short_id = self._id(file)
        return [short_id] if short_id else name_for(file)

    @cached_property
    def _ids(self) -> dict[str, str]:
        ids = Counter(file.id for file in self.report.files if re.fullmatch(r"\w[\w-]{7,}", file.id))
        return {id: short for id, short in short_ids(ids).items() if ids[id] == 1}

    def _end(self, tally: str) -> None:
        caveats = dict.fromkeys(caveat for file in self.report.files for caveat in file.caveats)
        for caveat in islice(caveats, _MAX_CAVEATS):
            self.out.paragraph(["note: "], plain(caveat), 2)
        self.out.paragraph([], tally, 2)

    def _tally(self) -> str:
        files, skipped, counts = self.report.files, self.report.skipped, self.report.tally()
        tally = f"{count(len(files), 'transcript')}: {counts['healthy']:,} healthy" if files else "No transcripts"
        tally += f", {counts['warnings']:,} with warnings" if counts["warnings"] else ""
        tally += f", {counts['damaged']:,} damaged" if counts["damaged"] else ""
        return tally + (f"; skipped {count(skipped, 'other file')}" if skipped else "")

    def _next(self, damaged: Damaged, tried_repair: bool) -> None:
        safe = [(file, found) for file, found in damaged if any(each.fix == "safe" for each in found)]
        restored = sum(_lost_today(file) for file, found in safe if all(each.fix == "safe" for each in found))
        repair_goal = f"To restore {count(restored, 'message')}" if restored else "To repair"
        if len(safe) > 1 and not tried_repair:
            self.out.suggest(repair_goal, ["repair", *self.flags, *map(argument, self.paths)])
        elif damaged:
            self._advise(*(safe if safe and not tried_repair else damaged)[0], repair_goal)
        elif self.report.files and self.report.ok and not self.report.known and not self.piped:
            is_one = len(self.report.files) == 1
            words = ["show", *name_for(self.report.files[0])] if is_one else ["list"]
            self.out.suggest(f"If {'it' if is_one else 'a session'} still does not work", words)

    def _advise(self, file: FileReport, findings: list[Finding], repair_goal: str) -> None:
        """Print the command that `show` gives for this file."""
        from ..checking.advice import advice_for  # A scan that finds no damage is spared the import.

        if any(each.needs_choice for each in findings):
            self.out.suggest("To compare the branches", ["show", *name_for(file)])
            return
        tip = self.flags[self.flags.index("--tip") + 1] if "--tip" in self.flags else None
        advice = advice_for(file, self.settings, tip)
        for goal, words, _ in (*advice.alternatives, advice):
            flags = [flag for flag in self.flags if flag != "--unsafe"] if "repair" in words[:1] else []
            self.out.advise(repair_goal if goal == REPAIR.goal else goal, words, [*flags, *name_for(file)])


def _lost_today(file: FileReport) -> int:
    return file.intended - file.about.today.resumed


def _is_urgent(file: FileReport) -> bool:
    return any(finding.urgent for finding in file.findings)


def _rank(file: FileReport) -> tuple[bool, bool, int, int, float]:
    """The worst first, by what today's client makes of it."""
    fails = bool(file.about.today.failure) and not file.intended
    return (
        not _is_urgent(file),
        not fails,
        -_lost_today(file),
        file.resumed - file.intended,
        -(file.about.last_active or 0),
    )
