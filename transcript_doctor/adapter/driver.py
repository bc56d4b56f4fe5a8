"""What `verify` needs to know of a client: where it looks for a session, how it is started, and what it sends."""

from __future__ import annotations

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import ClassVar, Generic, NamedTuple

from ..core.blocks import Block, content_blocks
from ..core.session import Session
from ..storage.source import Source
from ..values import UUID_PATTERN, Record, array, dig, new_id
from .agent import A

DUMMY_KEY = "dummy"
_FOLDER_FIELD = re.compile(rb'("(?:cwd|gitRoot)"\s*:\s*)"(?:[^"\\\n]|\\.)*"')


class Scratch(NamedTuple):
    """The surroundings of one run of a client. Both folders exist, and are removed afterwards."""

    home: str
    project: str  # the client's working folder
    url: str  # of the mock API, with no path
    prompt: str  # what the client is to send, by which its request is recognised

    def write(self, path: str, pieces: Iterable[bytes]) -> str:
        """Make a file, whose path may be relative to the home folder. Returns the whole path."""
        path = os.path.join(self.home, path)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.writelines(pieces)
        return path

    def write_json(self, path: str, value: Record) -> str:
        return self.write(path, [json.dumps(value).encode()])

    def copy(self, source: Source, path: str, edit: Callable[[bytes], bytes] | None = None) -> str:
        """Copy a session's bytes, damage included. `edit` is given whole lines, and returns what to write for them."""
        return self.write(path, map(edit, _whole_lines(source)) if edit else source.blocks())

    def into_project(self, lines: bytes) -> bytes:
        """An edit for `copy` that keeps a client from going to the user's project, with its hooks and settings."""
        return _FOLDER_FIELD.sub(lambda found: found[1] + json.dumps(self.project).encode(), lines)


class Launch(NamedTuple):
    arguments: list[str]  # after the program's name
    environment: Mapping[str, str]  # in addition to the home folder, a short PATH and the proxy variables


class Driver(ABC, Generic[A]):
    """An agent that `verify` supports holds one as `DRIVER` in its `driver.py`. The defaults fit the Messages API."""

    program: ClassVar[str]  # the command that users have on their PATH
    package: ClassVar[str]  # on npm, from which the conformance check installs the client
    messages_key: ClassVar[str] = "messages"  # the key of a request's body that holds the conversation

    @abstractmethod
    def prepare(self, session: A, scratch: Scratch) -> Launch:
        """Put a copy of the session where the client finds it, and say how to resume it with `scratch.prompt`.

        Raises `DoctorError` for a session that cannot be tried.
        """

    def commands(self, launch: Launch, release: str) -> list[list[str]]:
        """The arguments of each run of the client, in order. `release` is empty if the client did not tell it."""
        return [launch.arguments]

    def check_managed_settings(self) -> None:
        """Raise `DoctorError` if settings outside the home folder could redirect the request or run a program."""
        return

    def blocks(self, message: object) -> list[Block]:
        """The content of one message of a request."""
        return content_blocks(
            dig(message, "content"), "assistant" if dig(message, "role") == "assistant" else "user", ()
        )

    def messages(self, request: Record) -> list[object]:
        return array(request.get(self.messages_key))


def uuid_for(session: Session) -> str:
    """The id under which the copy is resumed. Only a UUID is taken from the file, since it becomes part of a path."""
    return session.id if UUID_PATTERN.fullmatch(session.id) else new_id(session.path)


def _whole_lines(source: Source) -> Iterable[bytes]:
    pending: list[bytes] = []
    for block in source.blocks():
        lines, newline, rest = block.rpartition(b"\n")
        if newline:
            yield b"".join([*pending, lines, newline])
            pending = []
        pending.append(rest)
    yield b"".join(pending)
