"""Running the command, and finding the fixtures."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner

from transcript_doctor.analysis.loss import Analysis
from transcript_doctor.checking.listing import Listing
from transcript_doctor.cli import main
from transcript_doctor.sessions.resolve import Target, open_session

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"
COMMAND = [sys.executable, "-m", "transcript_doctor"]
HOME_AS_PRINTED = "" if sys.platform == "win32" else "~/"  # Windows' shells do not expand `~`.


def posix_only(reason):
    """A mark that skips a test on Windows, and says why."""
    return pytest.mark.skipif(sys.platform == "win32", reason=reason)


def inflate(data):
    return data.replace(b"<6 MiB>", b"x" * (6 << 20)).replace(b'"<deep>"', b"[" * 10**6 + b"]" * 10**6)


class Case:
    def __init__(self, name):
        self.name, self.folder = name, FIXTURES / name
        self.expected = json.loads((self.folder / "expected.json").read_text("utf-8"))
        self.flags = self.expected.get("repair")

    @property
    def original(self):
        return inflate((self.folder / self.expected["input"]).read_bytes())

    @property
    def repaired(self):
        return inflate((self.folder / "repaired.bytes").read_bytes())

    def copy(self, to="case"):
        shutil.copytree(self.folder, to, ignore=shutil.ignore_patterns("expected.json", "repaired.bytes"))
        return write(Path(to, self.expected["input"]), self.original)

    def __str__(self):
        return self.name


CASES = [Case(path.parent.relative_to(FIXTURES).as_posix()) for path in sorted(FIXTURES.glob("*/*/expected.json"))]
REPAIRABLE = [case for case in CASES if case.flags is not None]
BROKEN = Case("dangling-parent/mid-file")
PLAIN = (FIXTURES / "healthy/plain.jsonl").read_bytes()


def write(path, data):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def run(*args, input=None):
    """The command, in this process."""
    return CliRunner().invoke(main, list(map(str, args)), input=input, catch_exceptions=False)


def spawn(*args, env=None, **options):
    """The command, as a process of its own."""
    env = {**os.environ, **(env or {})}
    return subprocess.run([*COMMAND, *map(str, args)], capture_output=True, env=env, timeout=120, **options)


def report(*args):
    return json.loads(run(*args, "--format", "json").stdout)


def findings(path, *flags):
    (file,) = report("scan", path, *flags)["files"]
    return [f"{each['line']} {each['severity']} {each['rule']} {each['fix'] or 'no'}-fix" for each in file["findings"]]


def resumed(path, client=None):
    entries = report("show", path, *(["--client", client] if client else []))["entries"]
    return [entry["preview"] for entry in entries if entry["status"] == "resumed"]


@contextmanager
def open_listing(path, client, key):
    with open_session(Target(path, key)) as session:
        yield Listing(Analysis(session, client))


def names(folder="."):
    return sorted(os.listdir(folder))
