"""What we do about a file from a release, or in a format, that is newer than any we have tested."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any, ClassVar

from ..core.session import Session
from ..patterns import lazy_pattern

_QUOTABLE = lazy_pattern(r"[\w.-]{1,20}", re.ASCII)


class HasVersions:
    """An ability of an agent whose files name the release that wrote them, or the version of their format."""

    newest_release: ClassVar[str] = ""  # the newest that was tested; empty if the files do not name a release
    known_formats: ClassVar[Mapping[str, Collection[str]]] = {}  # the known values of each key of `declared_formats`

    def declared_formats(self, session: Any) -> Mapping[str, object]:
        """The versions that the session declares, each under a name such as "format version". None means absent."""
        return {}


def unknown_format(session: Session) -> str:
    """Words such as "format version 9" if the session declares a format that we do not know; otherwise empty."""
    agent = session.agent
    if isinstance(agent, HasVersions):
        for name, value in agent.declared_formats(session).items():
            # A value of another type is damage, which the agent's own rules report.
            if type(value) in (int, float, str) and value:
                version = str(value).removesuffix(".0")
                if version not in agent.known_formats[name]:
                    return f"{name} {version}" if _QUOTABLE.fullmatch(version) else f"another {name}"
    return ""


def version_notes(session: Session) -> list[str]:
    """Sentences that say why our model of the client may not hold for this session."""
    agent, notes = session.agent, []
    if isinstance(agent, HasVersions) and agent.newest_release:
        writer = release_number(session.writer)
        if writer > release_number(agent.newest_release):
            notes.append(
                f"{agent.name} {'.'.join(map(str, writer))} wrote this file; "
                f"it is judged as {agent.newest_release}, the newest release that was tested"
            )
    if format := unknown_format(session):
        notes.append(
            f"this file of {agent.name} has {format}, which we do not know; "
            "it is judged as the newest format that was tested"
        )
    return notes


@lru_cache(maxsize=256)
def release_number(version: str) -> tuple[int, ...]:
    """A version in a form that can be compared; empty if it has no digits."""
    return tuple(map(int, re.findall(r"\d{1,9}", version)[:3]))
