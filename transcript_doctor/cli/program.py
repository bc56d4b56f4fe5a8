"""What every command shares: exit codes, and how a job that cannot be done ends."""

from __future__ import annotations

import atexit
import gc
import os
import signal
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

import click

from ..collector import collector_paused
from ..errors import DoctorError, Failure, reason
from ..report.escape import argument, path_text, plain, readable
from ..system.console import is_closed_pipe, prepare_output
from .help import write_options

HEALTHY, DAMAGED, NOT_DONE = 0, 1, 2


# Each verb has a module of its name in this package, which holds it as `command`.
VERBS = (
    "list",
    "show",
    "repair",
    "rescue",
    "export",
    "move",
    "scan",
    "verify",
    "undo",
    "backups",
    "keep",
    "hook",
    "redact",
    "explain",
)


class Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in VERBS:
            return None
        with collector_paused():
            command: click.Command = import_module(f".{cmd_name}", __package__).command
            gc.freeze()  # Modules stay, and a worker shares their pages as long as no collection touches them.
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in VERBS:  # click suggests the nearest name among the commands that are loaded.
            self.commands = {verb: command for verb in VERBS if (command := self.get_command(ctx, verb))}
        return super().resolve_command(ctx, args)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        if sys.stderr is None:
            sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
        if sys.stdout is None:
            sys.exit(complain("standard output is closed"))
        prepare_output()
        atexit.register(gc.freeze)  # Collections at exit would take a tenth of a small scan's time.
        try:
            return super().main(*args, **kwargs)
        except OSError as error:  # Printing --help or --version has failed.
            sys.exit(_give_up_on_output(error))

    def invoke(self, ctx: click.Context) -> NoReturn:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # A kill then cleans up as Ctrl-C does.
        try:
            code = super().invoke(ctx)
            sys.stdout.flush()
        except DoctorError as error:
            code = complain(str(error), *error.details)
        except (KeyboardInterrupt, click.Abort):
            code = complain("interrupted; every transcript is whole, either as it was or fully repaired")
        except OSError as error:
            code = _give_up_on_output(error)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except Exception as error:
            code = complain(reason(error))
        ctx.exit(code or HEALTHY)


class Verb(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_options(self, ctx, formatter)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Take an existing path for a path even if it begins with a dash.

        Claude Code's project folders do, and pre-commit passes no `--` before them.
        """
        options = {name for each in self.get_params(ctx) for name in (*each.opts, *each.secondary_opts)} | {"--"}
        return super().parse_args(
            ctx, [argument(arg) if arg not in options and os.path.lexists(arg) else arg for arg in args]
        )


def complain(message: str, *details: str) -> int:
    lines = [f"transcript-doctor: {plain(readable(message))}", *(f"  {path_text(line)}" for line in details)]
    with suppress(OSError):
        click.echo("\n".join(lines), err=True)
    return NOT_DONE


def list_failures(failures: Sequence[Failure]) -> None:
    sys.stdout.flush()
    for path, message in failures:
        complain(f"{path}: {message}")


def deliver(pieces: Iterable[bytes], output: str | None) -> None:
    """Write to standard output, or create the file `output`."""
    if output is None:
        sys.stdout.buffer.writelines(pieces)
        return
    from ..storage import store

    try:
        store.create_from(output, pieces)
    except OSError as error:
        raise DoctorError(f"{output}: {reason(error)}") from error
    click.echo(f"Wrote {path_text(output)}", err=True)


def _give_up_on_output(error: OSError) -> int:
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the flush at exit would fail again.
    where = f"{error.filename}: " if isinstance(error.filename, str) else ""
    return NOT_DONE if is_closed_pipe(error) else complain(where + reason(error))
