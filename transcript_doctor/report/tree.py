"""The conversation as a picture. Every state has a sign and a word, so colour is only an aid."""

from __future__ import annotations

import sys

from ..adapter.home import Summary
from ..checking.advice import offer_for
from ..checking.listing import Branch, Listing, Mark, Run
from ..checking.results import Advice
from ..commands.show import Diagnosis
from ..conversation.previews import most_telling, preview_of
from ..core.entry import Entry
from ..words import count, file_size
from .escape import command, path_text, plain
from .file_text import FileText
from .terminal import Part, Terminal

_ASCII = str.maketrans("│├─●✗○◐▶═", "|+-*xo%>=")
_STATES = {"resumed": ("●", "green"), "lost": ("✗", "bold red"), "mixed": ("◐", "red"), "discarded": ("○", "dim")}
_NOTABLE_SIZE = 100_000  # bytes
_MARKS = {"break": ("!", "bold red"), "compaction": ("═", "blue"), "tip": ("▶", "cyan")}
_LAST_RESORT = Advice("If it fails all the same", ["rescue", "--text-only"])
_READ = Advice("To read it", ["export"])


class Tree:
    def __init__(self, listing: Listing, diagnosis: Diagnosis, arguments: list[str], id: str) -> None:
        """`arguments` end each command that is suggested. They name the session, and the client if the user did.

        `id` is the session's short id, or empty if the session must be named by its path.
        """
        self.listing = listing
        self.diagnosis = diagnosis
        self.session = listing.analysis.session
        self.arguments = arguments
        self.id = id
        self.out = Terminal()
        self.signs = {} if "utf" in (sys.stdout.encoding or "").lower() else _ASCII

    def draw(self) -> None:
        """Print the verdict and the next step, then the picture, the diagnosis and every command that may help."""
        analysis, out, advice = self.listing.analysis, self.out, self.diagnosis.advice
        text = FileText(out, self.diagnosis.report, self.id)
        text.heading()
        text.verdict()
        if advice and advice.words:
            out.line("  next: ", (command(advice.words), "bold cyan"), " (the command is at the end)")
        text.facts()
        if self.diagnosis.tokens:
            out.line((f"  a resume sends about {count(self.diagnosis.tokens, 'token')}", "dim"))
        if self.session.entries and not analysis.graph.main:
            out.line(f"  {count(len(self.session.entries), 'row')} of a subagent, which is not resumed by itself")
        out.line()
        for node in self.listing.outline():
            if isinstance(node, Run):
                self._run(node)
            elif isinstance(node, Branch):
                self._branch(node)
            else:
                self._mark(node)
        self._diagnose(text)

    def _sign(self, text: str, style: str = "") -> Part:
        return text.translate(self.signs), style

    def _state(self, state: str) -> Part:
        sign, style = _STATES[state]
        return self._sign(f"{sign} {state:<9} ", style)

    def _run(self, run: Run) -> None:
        state = "resumed" if not run.lost else "lost" if run.lost == len(run.rows) else "mixed"
        details = [f"{run.lost:,} lost"] if state == "mixed" else []
        if run.folded:
            details.append(f"{run.folded:,} more forks or breaks")
        self._rows([self._state(state)], run.rows, details, self._sign("│           "))

    def _branch(self, branch: Branch) -> None:
        lead = [self._sign("├─"), self._state(branch.status)]
        self._rows(lead, branch.rows, [branch.reason], self._sign("│             "))

    def _rows(self, lead: list[Part], rows: list[Entry], details: list[str], margin: Part) -> None:
        first, last = min(row.line for row in rows), max(row.line for row in rows)
        lines = f"line {first}" if first == last else f"lines {first}-{last}"
        summary = f"{lines}, {count(len(rows), 'message')}" + (f" ({', '.join(details)})" if details else "")
        text = preview_of(self.session, most_telling(self.session, rows))
        if self.out.has_room([*lead, summary + "  "]):
            self.out.quotation([*lead, summary + "  "], text)
        else:
            self.out.paragraph(lead, summary, len(margin[0]))
            self.out.quotation([margin], text)

    def _mark(self, mark: Mark) -> None:
        sign, style = _MARKS[mark.sign]
        self.out.paragraph([self._sign(f"{sign} ", style)], mark.text, 2, style)

    def _diagnose(self, text: FileText) -> None:
        out, (report, notes, branches, _, heaviest, _) = self.out, self.diagnosis
        out.line()
        out.line(("Diagnosis", "bold"))
        text.findings(report.findings)
        if not report.findings:
            out.line("  The file is not damaged.")
        if heaviest:
            out.line("  The heaviest rows:")
        for row in heaviest:
            size = f", {file_size(row.size)}" if row.size >= _NOTABLE_SIZE else ""
            out.line(f"      line {row.line} ({row.kind}): about {count(row.tokens, 'token')}{size}")
        if report.findings and report.about.read_only:
            out.paragraph(["  note: "], plain(report.about.read_only), 6)
        for caveat in report.caveats:
            out.paragraph(["  note: "], plain(caveat), 6)
        for note in notes:
            out.paragraph(["  note ", (note.id, "bold"), "  "], plain(note.message), 6)
        for end in branches:
            out.quotation([f"      --tip {plain(end.short_id)}  line {end.line}, {end.label}: "], end.preview)
        if self.id:
            out.line((f"  file: {path_text(self.session.path)}", "dim"))
        out.line()
        self._advise()

    def _advise(self) -> None:
        """The command that matters most comes last, where it stays in view."""
        if advice := self.diagnosis.advice:
            shown = [*advice.alternatives, advice]
        else:
            shown = [_LAST_RESORT] if self.diagnosis.tokens else []
            shown.append(offer_for(self.diagnosis.notes) or _READ)
        for goal, words, _ in shown:
            self.out.advise(goal, words, self.arguments)


def draw_deleted(summary: Summary) -> None:
    out = Terminal()
    out.quotation([(path_text(summary.id), "bold"), "  "], summary.title)
    out.line((f"  {path_text(summary.path)}", "dim"))
    for note in summary.notes:
        out.paragraph(["  note ", (note.id, "bold"), "  "], plain(note.message), 6)
    out.suggest("To get what survives", ["export", summary.id])
