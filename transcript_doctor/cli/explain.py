"""The `explain` command."""

from __future__ import annotations

import click

from ..report.explain import list_rules, show_rule
from .options import (
    complete_rule,
    examples,
)
from .program import HEALTHY


@click.command("explain", epilog=examples("explain", "explain dangling-parent"))
@click.argument("rule", required=False, shell_complete=complete_rule)
def command(rule: str | None) -> int:
    """List the rules, or explain one."""
    if rule is None:
        list_rules()
    else:
        show_rule(rule)
    return HEALTHY
