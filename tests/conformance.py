"""Hold our model of a client against a real release of that client, on the project's fixtures.

    python tests/conformance.py claude-code 2.1.358

The release is installed with npm, without its install scripts, and is run as `verify` runs it. pytest does not collect
this file. It exits 1 if the client differs from the model, and 2 if it cannot be installed.
"""

import fnmatch
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click
from support import CASES, FIXTURES, write

from transcript_doctor import registry
from transcript_doctor.commands.verify import verify
from transcript_doctor.errors import DoctorError
from transcript_doctor.report.verified import differences
from transcript_doctor.sessions.resolve import Target, open_session

SUPPORTED = [format for format in registry.PACKAGES if registry.driver_for(format)]


def install(driver, release, folder):
    """Install the release in the folder, and return its program."""
    flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", "--prefix", folder]
    if not (npm := shutil.which("npm")):
        raise click.UsageError("npm is not on the PATH")
    if subprocess.run([npm, "install", *flags, f"{driver.package}@{release}"]).returncode:
        raise click.UsageError(f"npm cannot install {driver.package}@{release}")
    modules = Path(folder, "node_modules").resolve()
    # Where a package for this platform holds the program, only an install script would link it to its usual place.
    patterns = f"{driver.package}-*/{driver.program}", f"{driver.program}-*/bin/{driver.program}"
    native = sorted((path for pattern in patterns for path in modules.glob(pattern)), key=lambda path: len(str(path)))
    return str(native[0]) if native else shutil.which(driver.program, path=modules / ".bin")


def samples(format, folder):
    """The name and the path of each fixture of the format: the healthy ones, the damaged ones, and their repairs."""
    for path in sorted((FIXTURES / "healthy").iterdir()):
        with open_session(Target(str(path))) as session:
            is_resumed = session.agent.format == format and not session.is_of_subagent
        if is_resumed:
            yield f"healthy/{path.name}", path
    for case in CASES:
        if case.expected["format"] == format:
            yield case.name, case.copy(folder / case.name / "damaged")
            if case.flags is not None:
                yield f"{case.name} (repaired)", write(case.copy(folder / case.name / "repaired"), case.repaired)


def judge(path, program):
    """The run of the client, and the ways in which it differs from our model."""
    with open_session(Target(str(path))) as session:
        done = verify(session, program)
        if done.as_modelled:
            return done, []
        if done.comparison:
            return done, differences(done.comparison)
        return done, ["The client sent no request.", *done.answer.complaint]


def check(format, program, patterns):
    """Print each difference and a summary, and return the exit code."""
    agreed, differed, answered, client = 0, 0, 0, format
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(HOME=folder, USERPROFILE=folder)  # The maintainer's own settings must not count.
        for name, path in samples(format, Path(folder)):
            if patterns and not any(fnmatch.fnmatch(name, pattern) for pattern in patterns):
                continue
            try:
                done, found = judge(path, program)
            except DoctorError as error:
                click.echo(f"skipped {name}: {error}")
                continue
            client, answered = done.client, answered + bool(done.comparison)
            agreed, differed = agreed + (not found), differed + bool(found)
            if found:
                click.echo("\n  ".join([f"DIFFERS {name}", *found]))
    click.echo(f"{client}: {agreed} as modelled, {differed} not; it sent a request for {answered}.")
    return 0 if answered and not differed else 1  # A client that never starts would agree on every refusal.


@click.command(help=__doc__)
@click.argument("format", type=click.Choice(SUPPORTED))
@click.argument("release", default="latest")
@click.option("--only", metavar="GLOB", multiple=True, help="Try only these fixtures, such as 'healthy/*'.")
@click.option("--install-to", metavar="DIR", help="Only install the release there, and print its program's path.")
@click.option("--program", metavar="FILE", help="Install nothing, and run this client.")
def main(format, release, only, install_to, program):
    driver = registry.driver_for(format)
    if install_to:
        click.echo(install(driver, release, install_to))
        return
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(check(format, program or install(driver, release, folder), only))


if __name__ == "__main__":
    main()
