"""The rule pages, for `explain`."""

from __future__ import annotations

from rich.markdown import Markdown
from rich.table import Table

from .. import catalog
from .terminal import Terminal


def list_rules() -> None:
    table = Table("rule", "severity", "fix", "meaning", box=None, pad_edge=False)
    table.columns[0].no_wrap = True
    for rule in map(catalog.page, catalog.rule_ids()):
        table.add_row(rule.id, rule.severity, rule.fix, rule.summary)
    Terminal().console.print(table)


def show_rule(id: str) -> None:
    rule, out = catalog.page(id), Terminal()
    out.paragraph([(rule.id, "bold"), "  "], rule.summary, 2)
    out.paragraph([], f"severity: {rule.severity}; fix: {rule.fix}; formats: {rule.formats}", 2)
    out.line()
    out.console.print(Markdown(rule.text))
