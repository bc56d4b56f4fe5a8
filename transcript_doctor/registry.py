"""The only list of agents. Importing an agent also declares its rules."""

from __future__ import annotations

from typing import Any

from . import catalog
from .agents.claude_code import ClaudeCode
from .agents.codex import Codex
from .agents.copilot import Copilot
from .agents.gemini import Gemini
from .agents.openclaw import OpenClaw
from .agents.pi import Pi
from .agents.qwen import Qwen
from .agents.tunacode import TunaCode
from .core.agent import Agent
from .errors import DoctorError

AGENTS: list[Agent[Any]] = [ClaudeCode(), Pi(), OpenClaw(), Codex(), TunaCode(), Qwen(), Gemini(), Copilot()]


def agent_for(format: str) -> Agent[Any]:
    if agent := next((agent for agent in AGENTS if agent.format == format), None):
        return agent
    raise DoctorError(catalog.unknown("agent", format, (agent.format for agent in AGENTS)))
