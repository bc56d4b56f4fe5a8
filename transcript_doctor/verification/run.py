"""One run of a real client: in a scratch home, against the mock API, and with nothing left behind."""

from __future__ import annotations

import os
import re
import secrets
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from time import monotonic
from typing import Any, NamedTuple

from ..adapter.driver import Driver, Scratch
from ..core.blocks import Block
from ..core.session import Session
from ..errors import DoctorError, reason
from ..system.children import Family, cleaning_up_on_signals
from ..system.sandbox import bare_environment
from ..system.signals import uninterrupted
from ..values import Record
from ..words import shortened
from .mock_api import dead_proxy, serving

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 0.5  # how long a client may take to end by itself once its request is recorded
_OUTPUT_BYTES = 1 << 16
_COMPLAINT_LINES = 12
_RELEASE = re.compile(r"(?<![\w.])v?(\d+\.\d+\.\d+(?:-[\w.]*\w)?)")
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_STACK_FRAME = re.compile(r"\s+at \S")


class Answer(NamedTuple):
    """What came of a run."""

    release: str  # empty if the client did not tell
    sent: list[Block] | None  # the conversation in its request; None if it sent none
    exit_code: int | None  # None if it had to be ended
    complaint: list[str]  # its last lines of output


def ask_client(session: Session, driver: Driver[Any], program: str, seconds: float) -> Answer:
    """Resume a copy of the session with the program, which has this many seconds in all."""
    driver.check_managed_settings()
    with cleaning_up_on_signals(), _scratch_folder() as folder, serving() as api, dead_proxy() as proxies:
        prompt = f"transcript-doctor-probe-{secrets.token_hex(8)}"
        scratch = Scratch(os.path.join(folder, "home"), os.path.join(folder, "project"), api.url, prompt)
        os.mkdir(scratch.project)
        environment = bare_environment(scratch.home) | proxies
        launch = driver.prepare(session, scratch)
        client = _Client(program, scratch, {**environment, **launch.environment}, monotonic() + seconds)

        exit_code, output = client.run(["--version"], until=lambda: False)
        release = found[1] if exit_code == 0 and (found := _RELEASE.search(output)) else ""
        turns = _Turns(driver, api.requests, prompt)
        for arguments in driver.commands(launch, release) if exit_code is not None else ():
            exit_code, output = client.run(arguments, until=turns.has_arrived)
            if exit_code != 0:
                break
        return Answer(release, turns.best(), exit_code, _last_lines(output))


@contextmanager
def _scratch_folder() -> Iterator[str]:
    """A folder that only this user can read. Clients resolve links in their working folder, so this path has none."""
    folder = tempfile.TemporaryDirectory(prefix="transcript-doctor-")
    try:
        yield os.path.realpath(folder.name)
    finally:
        with uninterrupted():
            folder.cleanup()


class _Client(NamedTuple):
    program: str
    scratch: Scratch
    environment: Mapping[str, str]
    deadline: float

    def run(self, arguments: list[str], until: Callable[[], bool]) -> tuple[int | None, str]:
        """The exit code, which is None if the client had to be ended, and the end of the client's output."""
        with tempfile.TemporaryFile(dir=os.path.dirname(self.scratch.home)) as output:
            with Family() as family:
                try:
                    family.start([self.program, *arguments], self.scratch.project, self.environment, output)
                except OSError as error:
                    raise DoctorError(f"{self.program} cannot be started: {reason(error)}") from error
                while (exit_code := family.wait(_POLL_SECONDS)) is None and monotonic() < self.deadline:
                    if until():
                        exit_code = family.wait(_GRACE_SECONDS)
                        break
            output.seek(max(0, output.seek(0, os.SEEK_END) - _OUTPUT_BYTES))
            return exit_code, output.read().decode(errors="replace")


class _Turns(NamedTuple):
    """Finds the turn among the requests. A client also sends the prompt alone and without tools, to get a title."""

    driver: Driver[Any]
    requests: list[Record]
    prompt: str

    def has_arrived(self) -> bool:
        return any(request.get("tools") and self._conversation(request) for request in self.requests)

    def best(self) -> list[Block] | None:
        with_tools = [request for request in self.requests if request.get("tools")]
        with_history = [request for request in self.requests if len(self.driver.messages(request)) > 1]
        return next(filter(None, map(self._conversation, with_tools + with_history)), None)

    def _conversation(self, request: Record) -> list[Block]:
        """The request's blocks; empty if our prompt is not among them."""
        blocks = [block for message in self.driver.messages(request) for block in self.driver.blocks(message)]
        return blocks if any(self.prompt in block.text for block in blocks) else []


def _last_lines(output: str) -> list[str]:
    lines = (line for line in _COLOUR.sub("", output).splitlines() if line.strip() and not _STACK_FRAME.match(line))
    return [shortened(line, 400) for line in lines][-_COMPLAINT_LINES:]
