"""The only list of agents. A part of an agent is imported when it is first needed, so that start-up stays quick."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, cast

from . import catalog
from .adapter.home import Home
from .errors import DoctorError

if TYPE_CHECKING:
    from .adapter.agent import Agent
    from .adapter.cleanup import Cleanup
    from .adapter.detector import Detector
    from .adapter.driver import Driver
    from .adapter.hook import Hook
    from .adapter.moving import Mover
    from .adapter.traces import Traces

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
    "opencode": ".agents.opencode",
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
def home_for(format: str) -> Home:
    """The same as the agent's `home`, without importing its reader and its rules."""
    return _part(format, "home", "HOME") or Home()


@cache
def traces_for(format: str) -> Traces | None:
    """The finder of what the agent's sessions leave in other files; None if they leave nothing."""
    return cast("Traces | None", _part(format, "traces", "TRACES"))


@cache
def cleanup_for(format: str) -> Cleanup | None:
    """None if the agent's client never deletes a session for its age."""
    return cast("Cleanup | None", _part(format, "cleanup", "CLEANUP"))


def cleanups() -> dict[str, Cleanup]:
    return _parts("cleanup", "CLEANUP")


def driver_for(format: str) -> Driver[Any] | None:
    """None if `verify` cannot run the agent's client against a mock API."""
    return cast("Driver[Any] | None", _part(format, "driver", "DRIVER"))


def hook_for(format: str) -> Hook | None:
    """None if the agent's client cannot show a hook's warning."""
    return cast("Hook | None", _part(format, "hook", "HOOK"))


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
    return {format: part for format in PACKAGES if (part := _part(format, module, name))}


def _part(format: str, module: str, name: str) -> Any:
    """Import `name` from the given module of the agent; None if the agent lacks the module."""
    path = f"{PACKAGES[format]}.{module}"
    return getattr(import_module(path, __package__), name) if find_spec(path, __package__) else None
