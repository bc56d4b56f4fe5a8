"""The `logs.json` in which Gemini CLI and its forks keep what the user typed in a project."""

from __future__ import annotations

import os
from typing import NamedTuple

from ..storage.remembering import while_unchanged
from ..storage.side_files import side_document
from ..values import UUID_PATTERN, array, dig, moment, string
from .home import Remnant
from .traces import is_command

_NAME = "logs.json"


class LoggedPrompt(NamedTuple):
    session: str
    text: str
    time: float

    def as_remnant(self) -> Remnant:
        return Remnant("user", self.text, _NAME)


def prompts_logged_in(folder: str) -> list[LoggedPrompt]:
    return _prompts(os.path.join(folder, _NAME))


@while_unchanged
def _prompts(path: str) -> list[LoggedPrompt]:
    prompts = []
    for entry in array(side_document(path)):
        session, text = string(dig(entry, "sessionId")), string(dig(entry, "message"))
        if dig(entry, "type") == "user" and UUID_PATTERN.fullmatch(session) and text.strip() and not is_command(text):
            prompts.append(LoggedPrompt(session, text, moment(entry.get("timestamp")) or 0))
    return prompts
