"""The `verify` command."""

from __future__ import annotations

import click

from ..commands.verify import verify
from ..errors import DoctorError
from ..report import documents, verified
from ..report.escape import argument
from ..sessions.resolve import Resolver, open_session
from .options import PATH, SESSION_HELP, examples, format_option, key_option, session_argument
from .program import DAMAGED, HEALTHY, Verb


@click.command(
    "verify",
    cls=Verb,
    help=f"""Ask your own client what it loads of a session.

    The client resumes a copy in a scratch home, against a mock API on this computer. That costs no tokens, and sends
    nothing out. Exits 0 if all is loaded, 1 if messages are missing, and 2 if the client sends no request.

    {SESSION_HELP}""",
    epilog=examples("verify", "verify 0b0e6e1c", "verify 0b0e6e1c --program ~/bin/my-client"),
)
@session_argument
@click.option("--program", metavar="FILE", type=PATH, help="Run this client, not the one on the PATH.")
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.IntRange(min=1, max=86_400),
    help="End the client after this time. Default: 90, and more for a large session.",
)
@format_option("text", "json")
@key_option
def command(name: str | None, program: str | None, timeout: int | None, format: str, key: str | None) -> int:
    target = Resolver().one(name, key)
    with open_session(target) as session:
        in_database = ["--session", session.origin.key] if session.origin.key else []
        arguments = [target.id] if target.id else [argument(target.path), *in_database]
        done = verify(session, program, timeout)
        if not (comparison := done.comparison):
            raise verified.no_answer(done, arguments)
        if not comparison.intended:
            raise DoctorError("the session holds no message that the client could load; `show` says why")
        if format == "json":
            documents.write_document(verified.verified_document(done, comparison))
        else:
            verified.print_verified(done, comparison, arguments)
    return DAMAGED if comparison.missing_lines else HEALTHY
