"""The `move` command."""

from __future__ import annotations

import click

from ..commands.move import move
from ..errors import DoctorError
from ..registry import agent_for
from ..report import documents, moved
from .options import PATH, examples, format_option
from .program import DAMAGED, HEALTHY, NOT_DONE, Verb, list_failures


@click.command("move", cls=Verb, epilog=examples("move ~/code/store . --dry-run", "move ~/code/store ~/src/shop"))
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
@click.option("--agent", metavar="FORMAT", help="Move only this agent's sessions, such as claude-code or pi.")
@click.option("--dry-run", is_flag=True, help="Say what would be moved, and write nothing.")
@format_option("text", "json")
def command(old: str, new: str, agent: str | None, dry_run: bool, format: str) -> int:
    """Make a moved project's sessions follow it.

    Every session of the folder OLD and of its subfolders goes to where its client looks for NEW. OLD need not exist,
    and may be a path of another system. Nothing is overwritten, and the project's own files are not touched.
    """
    try:
        outcome = move(old, new, agent and agent_for(agent).format, dry_run)
    except KeyboardInterrupt:
        raise DoctorError("interrupted; nothing is lost, and the same command finishes the move") from None
    if format == "json":
        documents.write_document(moved.move_document(outcome))
    else:
        moved.print_moved(outcome)
    list_failures(outcome.failures)
    return NOT_DONE if outcome.failures else DAMAGED if outcome.clashes else HEALTHY
