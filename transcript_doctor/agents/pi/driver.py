"""How `verify` starts pi."""

from __future__ import annotations

import os

from ...adapter.driver import DUMMY_KEY, Driver, Launch, Scratch
from ...adapter.withholding import WithholdsMessages
from ...values import Record, dig
from .session import PiSession

_MODEL = {"id": "mock-model", "contextWindow": 100_000_000, "maxTokens": 4096, "input": ["text", "image"]}


class PiDriver(Driver[PiSession], WithholdsMessages):
    program = "pi"
    package = "@earendil-works/pi-coding-agent"

    def prepare(self, session: PiSession, scratch: Scratch) -> Launch:
        config = os.path.join(scratch.home, ".pi", "agent")
        provider = {"baseUrl": scratch.url, "api": "anthropic-messages", "apiKey": DUMMY_KEY, "models": [_MODEL]}
        scratch.write_json(os.path.join(config, "models.json"), {"providers": {"mock": provider}})
        scratch.write_json(os.path.join(config, "settings.json"), {"compaction": {"enabled": False}})
        copy = scratch.copy(session.source, os.path.join(config, "sessions", "copy.jsonl"), scratch.into_project)
        isolated = ["--no-extensions", "--no-skills", "--provider", "mock", "--model", "mock-model"]
        return Launch(
            [*isolated, "--session", copy, "-p", scratch.prompt],
            {"PI_CODING_AGENT_DIR": config, "PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"},
        )

    def withholds(self, record: Record) -> bool:
        """A reply that the user interrupted stays on the screen, but the model is asked to answer anew."""
        return bool(dig(record, "message", "stopReason") == "aborted")


DRIVER = PiDriver()
