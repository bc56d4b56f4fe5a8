"""What a scan or a repair returns. The fields that docs/api.md lists are public."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..catalog import Severity
from ..core.fix import Step
from ..errors import Failure
from ..observations import Recording
from ..words import count

Health = Literal["healthy", "warnings", "damaged"]


class Related(NamedTuple):
    line: int
    id: str
    label: str
    preview: str
    short_id: str = ""


class Finding(NamedTuple):
    rule: str
    severity: Severity
    line: int
    message: str
    fix: Literal["safe", "unsafe"] | None
    occurrences: int = 1  # more than 1 where this finding also stands for later ones of its rule
    related: tuple[Related, ...] = ()
    seq: int | None = None
    row: str = ""  # the id of the row that the finding is about, which stays the same when lines move
    # The remaining fields are copied from the `Fault`, where they are described.
    urgent: bool = False
    needs_choice: bool = False
    quote: str = ""
    way_out: tuple[str, ...] = ()
    cure: tuple[str, ...] = ()

    @property
    def place(self) -> str:
        """Such as "line 3", or "seq 3" for a row of a database."""
        return f"line {self.line}" if self.seq is None else f"seq {self.seq}"


class Advice(NamedTuple):
    """What to do next about a session."""

    goal: str
    words: Sequence[str] = ()  # our verb and flags, without the session; if empty, `goal` says what helps instead
    alternatives: Sequence[Advice] = ()


def command_for(words: Sequence[str], session: Sequence[str]) -> list[str]:
    """The words of an advice, followed by the arguments that name the session, unless the advice needs none."""
    names_another_file = len(words) == 2 and os.path.isabs(words[1])
    return list(words) if names_another_file or words[0] in ("move", "keep") else [*words, *session]


REPAIR = Advice("To repair", ["repair"])


class Repair(NamedTuple):
    intended: int
    resumed: int
    remaining: tuple[Finding, ...]
    steps: tuple[Step, ...] = ()
    written: str | None = None
    backup: str | None = None
    notes: tuple[str, ...] = ()
    resumed_today: int = 0


class Load(NamedTuple):
    """What some releases of the client load of a session."""

    clients: str = ""
    resumed: int = 0
    failure: str = ""  # what they do instead of loading


class About(NamedTuple):
    """The facts by which a user recognises a session. They quote the conversation, so only the text report has them."""

    title: str = ""
    project: str = ""
    last_active: float | None = None
    today: Load = Load()  # by the newest release, or the one that the user named
    worst: Load = Load()
    first_lost: Related | None = None
    resume: tuple[str, ...] = ()
    read_only: str = ""


class FileReport(NamedTuple):
    path: str
    format: str
    intended: int
    resumed: int
    findings: tuple[Finding, ...]
    session: str | None = None
    repair: Repair | None = None
    about: About = About()
    id: str = ""  # the id that the session records
    writer: str = ""  # the version of the client that wrote last
    caveats: tuple[str, ...] = ()

    @property
    def health(self) -> Health:
        """The verdict on the session as it was found. Every loss is a finding, so a healthy one has lost nothing."""
        if not self.findings:
            return "healthy"
        return "damaged" if any(finding.severity == "error" for finding in self.findings) else "warnings"

    @property
    def lost_today(self) -> int:
        """How many messages the newest client does not load. Only a report with findings has the `about` for this."""
        return self.intended - self.about.today.resumed

    @property
    def standing(self) -> tuple[Finding, ...]:
        """The findings that hold for what is on disk now: for the repaired file or copy, if one was written."""
        return self.repair.remaining if self.repair and self.repair.written else self.findings


class Vanished(NamedTuple):
    """Findings that the baseline expects, and the file no longer has."""

    path: str
    rule: str
    number: int

    @property
    def message(self) -> str:
        return (
            f"the baseline expects {count(self.number, 'more finding')} of {self.rule}; if that is meant, write it anew"
        )


class Report(NamedTuple):
    files: tuple[FileReport, ...]
    failures: tuple[Failure, ...]
    skipped: int
    strict: bool
    known: int = 0  # findings that the baseline let pass
    vanished: tuple[Vanished, ...] = ()

    def failing(self, findings: tuple[Finding, ...]) -> list[Finding]:
        return [finding for finding in findings if self.strict or finding.severity == "error"]

    def tally(self) -> Counter[Health]:
        """How many transcripts were found in each state of health. With `strict`, warnings count as damage."""
        return Counter("damaged" if self.failing(file.findings) else file.health for file in self.files)

    @property
    def damaged(self) -> tuple[FileReport, ...]:
        """The transcripts that have errors now, on disk."""
        return tuple(file for file in self.files if (standing := file.standing) and self.failing(standing))

    @property
    def ok(self) -> bool:
        return not (self.failures or self.damaged or self.vanished)

    def __repr__(self) -> str:
        """Every reason for which it is not ok, so that a failed `assert report.ok` explains itself."""
        problems = [f"{each.path}: {each.message}" for each in self.failures]
        problems += [f"{each.path}: {each.message}" for each in self.vanished]
        for file in self.damaged:
            problems += [f"{file.path}:{each.line} {each.rule}: {each.message}" for each in self.failing(file.standing)]
        return f"<Report of {count(len(self.files), 'transcript')}: {'; '.join(problems) or 'ok'}>"


class Outcome(NamedTuple):
    """The result for one path. If it has neither reports nor a failure, the file held no transcript."""

    path: str
    files: tuple[FileReport, ...] = ()
    failure: str = ""
    recording: Recording | None = None  # what the outcome depends on, if it is meant for the cache
