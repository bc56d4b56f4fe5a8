"""The command line: a module for each verb, imported only when that verb runs."""

from __future__ import annotations

import gc

from ..collector import collect_rarely, collector_paused

with collector_paused():
    import click

    from .program import Program

    gc.freeze()  # The modules stay, so no collection needs to walk them.

_EXAMPLES = """\b
Examples:
  transcript-doctor list coupon        find a session by words in it
  transcript-doctor show 0b0e6e1c      say why it does not work
  transcript-doctor repair 0b0e6e1c    mend it in place, with a backup
  transcript-doctor rescue 0b0e6e1c    or go on in a new session
  transcript-doctor export 0b0e6e1c    or read its text
"""


@click.group(cls=Program, context_settings={"help_option_names": ["-h", "--help"]}, epilog=_EXAMPLES)
@click.version_option(package_name="transcript-doctor", message="%(package)s %(version)s")
def main() -> None:
    """Find out why an AI coding agent's session does not work, and get it back.

    Exit codes: 0 done, 1 a problem remains, 2 the job could not be done.
    """
    collect_rarely()
