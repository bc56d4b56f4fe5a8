"""`hook`, which runs inside the client."""

from __future__ import annotations

import json
import sys
from codecs import BOM_UTF8

import click

from ..errors import reason
from ..report.escape import path_text
from ..storage import salvage
from .options import examples
from .program import HEALTHY, complain

_MAX_INPUT = 1 << 20


@click.command("hook", epilog=examples("hook --install", "hook --install --repair", "hook --uninstall"))
@click.option("--repair", is_flag=True, help="Also apply the safe fixes, on resume and at exit.")
@click.option("--install", is_flag=True, help="Add the hook to your Claude Code settings.")
@click.option("--uninstall", is_flag=True, help="Remove the hook from those settings.")
def command(repair: bool, install: bool, uninstall: bool) -> int:
    """Warn in Claude Code when a resume loses messages.

    Without --install or --uninstall it reads the client's hook input, and always exits 0.
    """
    if install and uninstall:
        raise click.UsageError("give --install or --uninstall, not both")
    if install or uninstall:
        _configure(install, repair)
    elif sys.stdin and sys.stdin.isatty():
        raise click.UsageError("the client runs this command itself; use --install to set that up")
    else:
        try:
            _answer(repair)
        except Exception as error:  # No error of ours may stop the client.
            complain(reason(error))
    return HEALTHY


def _answer(repair: bool) -> None:
    from ..commands.hook import client_hook, guard

    client = client_hook()
    event = client.event(salvage.record_in(sys.stdin.buffer.read(_MAX_INPUT).removeprefix(BOM_UTF8)))
    if event and (verdict := guard(event, repair)):
        from ..report.guard import warning

        print(json.dumps(client.tell(warning(verdict))), flush=True)


def _configure(install: bool, repair: bool) -> None:
    from ..commands.hook import client_hook, configure

    client = client_hook()
    changed, path = configure(client, install, repair), path_text(client.settings_path())
    if not install:
        print(f"Removed the hook from {path}" if changed else f"There is no hook of ours in {path}")
        return
    print(f"Installed the hook in {path}" if changed else f"The hook is already in {path}")
    print(f"It warns when a resume loses messages{', and repairs on resume and at exit' if repair else ''}.")
