"""The only list of agents. A part of an agent is imported when it is first needed, so that start-up stays quick."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from . import catalog
from .adapter.agent import Agent
from .adapter.detector import Detector
from .adapter.home import Home
from .adapter.hook import Hook
from .adapter.traces import Traces
from .errors import DoctorError

if TYPE_CHECKING:
    from .adapter.moving import Mover

# Each format, and the package that holds its agent.
PACKAGES = {
    "claude-code": ".agents.claude_code",
    "pi": ".agents.pi",
    "openclaw": ".agents.openclaw",
    "codex": ".agents.codex",
    "tunacode": ".agents.tunacode",
    "qwen": ".agents.qwen",
    "gemini": ".agents.gemini",
    "copilot": ".agents.copilot",
}


@cache
def detectors() -> list[Detector]:
    return list(_parts("detect", "DETECTOR").values())


@cache
def homes() -> list[Home]:
    return list(homes_by_format().values())


@cache
def homes_by_format() -> dict[str, Home]:
    return _parts("home", "HOME")


@cache
def traces_for(format: str) -> Traces | None:
    """The finder of what the agent's sessions leave in other files; None if they leave nothing."""
    module = f"{PACKAGES[format]}.traces"
    return import_module(module, __package__).TRACES if find_spec(module, __package__) else None


def hooks() -> dict[str, Hook]:
    """The hook of each agent that has one, by format."""
    return _parts("hook", "HOOK")


def movers() -> dict[str, Mover]:
    """The mover of each agent whose client finds sessions by their project, by format."""
    return _parts("move", "MOVER")


@cache
def agent_for(format: str) -> Agent[Any]:
    if format not in PACKAGES:
        raise DoctorError(catalog.unknown("agent", format, PACKAGES))
    agent: Agent[Any] = import_module(f"{PACKAGES[format]}.agent", __package__).AGENT
    return agent


def _parts(module: str, name: str) -> dict[str, Any]:
    """Import `name` from the given module of each agent, by format. Agents that lack the module are left out."""
    modules = {format: f"{package}.{module}" for format, package in PACKAGES.items()}
    return {
        format: getattr(import_module(module, __package__), name)
        for format, module in modules.items()
        if find_spec(module, __package__)
    }
