"""`verify`: ask the user's own client what it loads of a session."""

from __future__ import annotations

import os
import shutil
from typing import Any, NamedTuple

from .. import registry
from ..adapter.driver import Driver
from ..analysis.loss import Analysis
from ..core.session import Session
from ..errors import DoctorError
from ..lint.engine import diagnose
from ..lint.request.checks import is_about_size
from ..lint.rule import Fault, Layer
from ..verification.comparison import Comparison, compare
from ..verification.run import Answer, ask_client

_SECONDS = 90
_BYTES_A_SECOND = 2 << 20  # A large session gets more time.


class Verified(NamedTuple):
    analysis: Analysis  # for the release that answered
    faults: list[Fault]
    answer: Answer
    comparison: Comparison | None  # None if the client sent no request
    seconds: float  # the time limit

    @property
    def client(self) -> str:
        return f"{self.analysis.session.agent.name} {self.answer.release}".strip()

    @property
    def expected_failure(self) -> str:
        """What our model says that the client does instead of loading; empty if it expects a request."""
        resumed = self.analysis.newest.resumed
        if resumed.failure or not resumed.rows:
            return resumed.failure or "finds no conversation"
        return "meets a limit on the size of a request" if any(map(is_about_size, self.faults)) else ""

    @property
    def as_modelled(self) -> bool:
        return self.comparison.as_modelled if self.comparison else bool(self.expected_failure)


def verify(session: Session, program: str | None = None, seconds: float | None = None) -> Verified:
    """Resume a copy of the session with this program, or else with the agent's command on the PATH."""
    driver = _driver_for(session)
    seconds = seconds or _SECONDS + session.source.size // _BYTES_A_SECOND
    answer = ask_client(session, driver, _locate(program, driver), seconds)
    analysis = Analysis(session, answer.release or None)
    faults = diagnose(analysis)
    refused = [fault.line for fault in faults if fault.layer >= Layer.CONTENT]
    comparison = None if answer.sent is None else compare(analysis, driver, answer.sent, refused)
    return Verified(analysis, faults, answer, comparison, seconds)


def _driver_for(session: Session) -> Driver[Any]:
    if not (driver := registry.driver_for(session.agent.format)):
        supported = [each.name for each in registry.detectors() if registry.driver_for(each.format)]
        raise DoctorError(
            f"verify is not supported for {session.agent.name}, which it cannot run safely against a mock API",
            f"It supports {', '.join(supported)}. `show` says what our model expects the client to load.",
        )
    if session.is_of_subagent:
        raise DoctorError("this is a subagent's transcript, which no client resumes; name the session that started it")
    return driver


def _locate(program: str | None, driver: Driver[Any]) -> str:
    """An absolute path, since the client is started in another folder."""
    if program and os.path.isfile(program):
        return os.path.abspath(program)
    if found := shutil.which(program or driver.program):
        return os.path.abspath(found)
    if program:
        raise DoctorError(f"{program}: no such program")
    raise DoctorError(f"`{driver.program}` is not on the PATH; name the client with --program FILE")
