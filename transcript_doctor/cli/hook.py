"""`hook`, which runs inside the client."""

from __future__ import annotations

import json
import sys
from codecs import BOM_UTF8

import click

from ..commands.hook import client_hook, configure, guard
from ..errors import reason
from ..report.escape import path_text, plain
from ..storage import salvage
from .options import examples
from .program import HEALTHY, complain

_MAX_INPUT = 1 << 20


@click.command(
    "hook",
    epilog=examples("hook --install", "hook --install --repair", "hook --install --agent codex", "hook --uninstall"),
)
@click.option("--agent", metavar="FORMAT", help="Which client, such as codex. Default: claude-code.")
@click.option("--repair", is_flag=True, help="Also apply the safe fixes, on resume and at exit (Claude Code).")
@click.option("--install", is_flag=True, help="Add the hook to the client's settings.")
@click.option("--uninstall", is_flag=True, help="Remove the hook from those settings.")
def command(agent: str | None, repair: bool, install: bool, uninstall: bool) -> int:
    """Warn in the client when a resume loses messages.

    Without --install or --uninstall it reads the client's hook input, and always exits 0.
    """
    if install and uninstall:
        raise click.UsageError("give --install or --uninstall, not both")
    if install or uninstall:
        _configure(agent, install, repair)
    elif sys.stdin and sys.stdin.isatty():
        raise click.UsageError("the client runs this command itself; use --install to set that up")
    else:
        try:
            _answer(agent, repair)
        except Exception as error:  # No error of ours may stop the client.
            complain(reason(error))
    return HEALTHY


def _answer(agent: str | None, repair: bool) -> None:
    hook = client_hook(agent)
    event = hook.event(salvage.record_in(sys.stdin.buffer.read(_MAX_INPUT).removeprefix(BOM_UTF8)))
    if event and (verdict := guard(event, repair and hook.can_repair)):
        from ..report.hook import warning

        print(json.dumps(hook.tell(warning(verdict))), flush=True)


def _configure(agent: str | None, install: bool, repair: bool) -> None:
    hook = client_hook(agent)
    written, path = configure(agent, install, repair), path_text(hook.settings_path())
    if install:
        print(f"Installed the hook in {path}" if written else f"The hook is already in {path}")
        print(f"It warns when a resume loses messages{', and repairs on resume and at exit' if repair else ''}.")
        if hook.after_install:
            print(hook.after_install)
    else:
        print(f"Removed the hook from {path}" if written else f"There is no hook of ours in {path}")
    for note in written.notes if written else ():
        print(f"Note: {plain(note)}")
