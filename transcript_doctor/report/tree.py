"""The conversation as a picture. Every state has a sign and a word, so colour is only an aid."""

from __future__ import annotations

import sys

from ..commands.listing import Branch, Listing, Mark, Run
from ..commands.scanning import describe_session
from ..core.entry import PROMPT, Entry
from ..words import count
from .escape import PROGRAM, argument, command, path_text, plain
from .terminal import Part, Terminal

_ASCII = str.maketrans("│├─●✗○◐▶═", "|+-*xo%>=")
_STATES = {"resumed": ("●", "green"), "lost": ("✗", "bold red"), "mixed": ("◐", "red"), "discarded": ("○", "dim")}
_MARKS = {"break": ("!", "bold red"), "compaction": ("═", "blue"), "tip": ("▶", "cyan")}


class Tree:
    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self.session = listing.analysis.session
        self.out = Terminal()
        self.signs = {} if "utf" in (sys.stdout.encoding or "").lower() else _ASCII

    def draw(self) -> None:
        analysis, out = self.listing.analysis, self.out
        about = describe_session(analysis)
        session = f"  session {plain(self.session.id)}" if self.session.origin.in_database else ""
        out.line((path_text(self.session.path) + session, "bold"))
        if about.title:
            out.quotation(["  "], about.title)
        loads = about.failure or f"loads {analysis.resumed:,} of {count(len(analysis.messages), 'message')}"
        out.paragraph(["  "], f"{about.clients} {loads}", 4)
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
        self._next_step()

    def _sign(self, text: str, style: str = "") -> Part:
        return text.translate(self.signs), style

    def _state(self, state: str) -> Part:
        sign, style = _STATES[state]
        return self._sign(f"{sign} {state:<9} ", style)

    def _run(self, run: Run) -> None:
        state = "resumed" if not run.lost else "lost" if run.lost == len(run.rows) else "mixed"
        details = [f"{run.lost:,} lost"] * (state == "mixed") + [f"{run.folded:,} more forks or breaks"] * bool(
            run.folded
        )
        self._rows([self._state(state)], run.rows, details, self._sign("│           "))

    def _branch(self, branch: Branch) -> None:
        lead = [self._sign("├─"), self._state(branch.status)]
        self._rows(lead, branch.rows, [branch.reason], self._sign("│             "))

    def _rows(self, lead: list[Part], rows: list[Entry], details: list[str], margin: Part) -> None:
        first, last = min(row.line for row in rows), max(row.line for row in rows)
        lines = f"line {first}" if first == last else f"lines {first}-{last}"
        summary = f"{lines}, {count(len(rows), 'message')}" + (f" ({', '.join(details)})" if details else "")
        text = self.session.preview(next((row for row in rows if row.kind == PROMPT), rows[0]))
        if len(summary) + 18 + min(len(text), 24) <= self.out.width:
            self.out.quotation([*lead, summary + "  "], text)
        else:
            self.out.line(*lead, summary)
            self.out.quotation([margin], text)

    def _mark(self, mark: Mark) -> None:
        sign, style = _MARKS[mark.sign]
        self.out.line(self._sign(f"{sign} {mark.text}", style))

    def _next_step(self) -> None:
        places = [place for fault in self.listing.faults if fault.needs_choice for place in fault.related]
        if places:
            self.out.line()
            self.out.line("Branches compete. To keep one:")
        elif any(fault.severity == "error" for fault in self.listing.faults):
            self.out.line()
            self.out.line("To read why: ", (command([PROGRAM, "scan", argument(self.session.path)]), "bold cyan"))
        for row, label in dict(places).items():
            self.out.quotation([f"  line {row.line}, {label}: "], self.session.preview(row))
            words = [
                PROGRAM,
                "repair",
                "--tip",
                self.listing.analysis.graph.short_id(row.id),
                argument(self.session.path),
            ]
            self.out.line("    ", (command(words), "cyan"))
