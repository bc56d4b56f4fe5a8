"""The report for people, which ends with the command to run next."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from ..checking.config import Settings
from ..checking.results import REPAIR, FileReport, Finding, Report
from ..commands.scan import MAX_WARNED
from ..sessions.discover import STANDARD_INPUT
from ..words import count
from .escape import PROGRAM, argument, path_text, plain
from .file_text import FileText, name_for
from .names import Ids, ids_among
from .terminal import Terminal

_MAX_DETAILED = 3  # With more damaged files than this, each gets one line.
_MAX_CAVEATS = 3

Damaged = list[tuple[FileReport, list[Finding]]]


class TextReport:
    def __init__(
        self,
        report: Report,
        paths: Sequence[str],
        flags: Sequence[str],
        settings: Settings,
        typed_ids: Ids,
        has_stdin: bool = False,
    ) -> None:
        """`paths`, `flags` and `typed_ids` are what the user typed, for the commands that we suggest."""
        self._typed_ids = typed_ids if paths else None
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
        warned = [] if is_brief else self.warned[:MAX_WARNED]
        for file in urgent[:_MAX_DETAILED] if is_brief else self.damaged + warned:
            text = self._text(file)
            text.heading()
            text.verdict()
            text.first_lost()
            text.findings(file.findings)
            text.facts()
            self.out.line()
        if is_brief:
            for file in reversed(self.damaged):  # The worst come last, where they stay in view.
                self._text(file).in_brief(self.report.failing(file.findings))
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
        is_brief = len(self.damaged) > _MAX_DETAILED and not dry_run  # A dry run is there to show the edits.
        for file in self.damaged[::-1] if is_brief else self.damaged or copied:
            text, repair = self._text(file), file.repair
            edited = repair if repair and repair.steps and (dry_run or repair.written) else None
            changed += bool(edited)
            if failing := self.report.failing(edited.remaining if edited else file.findings):
                left.append((file, failing))
            if is_brief:
                text.in_brief(failing, edited)
                continue
            text.heading()
            if edited:
                text.edits(edited, is_complete=not failing)
            else:
                text.verdict()
                text.first_lost()
            text.leftovers(failing, "--unsafe" in self.flags)
            if repair and repair.written:
                text.aftermath(repair.written, repair.backup)
            self.out.line()
        self._end(self._repair_tally(changed, len(left), dry_run))
        if is_brief and changed and "--no-backup" not in self.flags:
            self.out.line(f"Each has a backup beside it; `{PROGRAM} undo` takes a repair back.")
        if dry_run and changed:
            self.out.suggest("Nothing was written. To repair", ["repair", *self.flags, *map(argument, self.paths)])
        elif left and not self.report.failures:
            self._next(sorted(left, key=lambda each: _rank(each[0])), tried_repair=True)

    @cached_property
    def _ids(self) -> Ids:
        """A session is named as the user named it, and by its id if the user named none."""
        return ids_among(self.report.files) if self._typed_ids is None else self._typed_ids

    def _id(self, file: FileReport) -> str:
        return self._ids.get(file.path, {}).get(file.session, "")

    def _text(self, file: FileReport) -> FileText:
        return FileText(self.out, file, self._id(file))

    def _name(self, file: FileReport) -> list[str]:
        """The arguments that name the session in a command."""
        short_id = self._id(file)
        return [short_id] if short_id else name_for(file)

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

    def _repair_tally(self, changed: int, left: int, dry_run: bool) -> str:
        """How the repair ended. `changed` counts the transcripts with edits, and `left` those with errors."""
        if not self.damaged:
            return f"{self._tally()}." + (" Nothing needs repair." if self.report.ok and self.report.files else "")
        verb, whole = "Would repair" if dry_run else "Repaired", len(self.damaged) - left
        if not left:
            tally = f"{verb} {count(whole, 'transcript')}."
        else:
            partly = f", and {changed - whole:,} in part" if changed > whole else ""
            tally = f"{verb} {whole:,} of {count(len(self.damaged), 'damaged transcript')}{partly}"
            tally += f"; {left:,} left with errors."
        if others := len(self.report.files) - len(self.damaged):
            tally += f" {count(others, 'other')} needed no repair."
        return tally + (f" Skipped {count(self.report.skipped, 'other file')}." if self.report.skipped else "")

    def _next(self, damaged: Damaged, tried_repair: bool) -> None:
        """Print the command to run next."""
        safe = [(file, found) for file, found in damaged if any(each.fix == "safe" for each in found)]
        restored = sum(file.lost_today for file, found in safe if all(each.fix == "safe" for each in found))
        repair_goal = f"To restore {count(restored, 'message')}" if restored else "To repair"
        if len(safe) > 1 and not tried_repair:
            self.out.suggest(repair_goal, ["repair", *self.flags, *map(argument, self.paths)])
        elif damaged:
            self._advise(*(safe if safe and not tried_repair else damaged)[0], repair_goal)
        elif self.report.files and self.report.ok and not self.report.known and not self.piped:
            is_one = len(self.report.files) == 1
            words = ["show", *self._name(self.report.files[0])] if is_one else ["list"]
            self.out.suggest(f"If {'it' if is_one else 'a session'} still does not work", words)

    def _advise(self, file: FileReport, findings: list[Finding], repair_goal: str) -> None:
        """Print the command that `show` gives for this file."""
        from ..checking.advice import advice_for  # A scan that finds no damage is spared the import.

        typed, name = list(self.flags), self._name(file)
        if "--output" in typed and file.repair and (copy := file.repair.written):
            # The copy exists now and --output never overwrites, so the next step works on the copy.
            at = typed.index("--output")
            del typed[at : at + 2]
            file, name = file._replace(path=copy), [argument(copy)]
        if any(each.needs_choice for each in findings):
            self.out.suggest("To compare the branches", ["show", *name])
            return
        tip = self.flags[self.flags.index("--tip") + 1] if "--tip" in self.flags else None
        advice = advice_for(file, self.settings, tip)
        for goal, words, _ in (*advice.alternatives, advice):
            flags = [flag for flag in typed if flag != "--unsafe"] if "repair" in words[:1] else []
            self.out.advise(repair_goal if goal == REPAIR.goal else goal, words, [*flags, *name])


def _is_urgent(file: FileReport) -> bool:
    return any(finding.urgent for finding in file.findings)


def _rank(file: FileReport) -> tuple[bool, bool, int, int, float]:
    """A key that sorts the worst first, judged by the newest release of the client."""
    fails = bool(file.about.today.failure) and not file.intended
    return (
        not _is_urgent(file),
        not fails,
        -file.lost_today,
        file.resumed - file.intended,
        -(file.about.last_active or 0),
    )
