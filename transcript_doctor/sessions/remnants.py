"""Find text that no message of a session holds, but that survives in a fragment, in a copy or in another file."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from .. import registry
from ..adapter.abilities import KeepsOwnBackups, RepeatsMessages
from ..adapter.home import Remnant
from ..conversation.order import queued_prompts
from ..conversation.records import attributed
from ..core.blocks import Role
from ..core.entry import MESSAGES, REPLY
from ..core.session import Session
from ..errors import DoctorError
from ..storage import backups, salvage
from ..storage.source import open_source
from .copies import other_copies
from .open import sessions_in
from .search import folded
from .stores import all_stores
from .whereabouts import Whereabouts

_STRING_BODY = rb'((?:[^"\\]++|\\.)*+)'  # The tear may have cut off the closing quote.
# The value of a key under which agents keep text, such as `content` or `summaryContent`.
_TEXT = re.compile(
    rb'(?:"(?:text|content|thinking|summary|output|message|prompt|command|arguments)|Content|Text)"\s*:\s*"'
    + _STRING_BODY,
    re.DOTALL,
)
# The first value of a fragment that begins in that value's key, or just after the key.
_VALUE_OF_LOST_KEY = re.compile(rb'(?:\w*+"\s*:|:)?\s*"(?![,:}\]])' + _STRING_BODY, re.DOTALL)
# The rest of a string, in a fragment that begins inside that string.
_END_OF_TEXT = re.compile(rb'((?:[^"\\{]|\\.)(?:[^"\\]++|\\.)*+)(?:"\s*[,}\]]|\s*\Z)', re.DOTALL)
_SPEAKER = re.compile(rb'"(?:role|type)"\s*:\s*"(user|assistant|model|gemini|tool_?[rR]esult)')
_CUT_ESCAPE = re.compile(rb"(?<!\\)((?:\\\\)*)\\(?:u[0-9a-fA-F]{0,3})?\Z")
_DISTINCTIVE = 20  # A text with fewer characters than this may be part of another by chance.


def lost_and_found(session: Session) -> list[Remnant]:
    """The surviving texts. Each is given once, and a text that a row of the session holds is left out."""
    candidates = [
        *_in_torn_lines(session, "torn line"),
        *(session.agent.remnants(session) if isinstance(session.agent, RepeatsMessages) else ()),
        *_in_other_files(session),
        *_in_backups(session),
        *_in_other_copies(session),
    ]
    if not candidates:
        return []
    known: set[int] = set()
    prompts: set[str] = set()
    for row in (*session.entries, *queued_prompts(session)):
        # A prompt history holds a command as it was typed, and a backup holds it as it was stored.
        stored = session.blocks(row)
        for block in dict.fromkeys([*stored, *attributed(session.agent, session.record(row), stored)]):
            known.add(hash(text := folded(block.text)))
            if block.kind == "text" and row.kind != REPLY:
                prompts.add(text)
    found, typed = [], "\n".join(prompts)
    for remnant in candidates:
        text = folded(remnant.text)
        if text and hash(text) not in known and not (len(text) > _DISTINCTIVE and text in typed):
            known.add(hash(text))
            found.append(remnant)
    return found


def _owns_its_id(session: Session) -> bool:
    """A subagent's rows may bear its parent's id, so what other files hold under that id is not the subagent's."""
    return not session.is_of_subagent and session.agent.home.is_listed(session.path)


def _in_other_files(session: Session) -> list[Remnant]:
    finder = registry.traces_for(session.agent.format)
    return finder.remnants(session.path, session.id) if finder and _owns_its_id(session) else []


def _in_other_copies(session: Session) -> Iterator[Remnant]:
    if _owns_its_id(session):
        for _, copy in other_copies(session, session.id, Whereabouts(all_stores())):
            yield from _messages_in(copy, "archive" if copy.agent.home.is_archive(copy.path) else "other copy")


def _messages_in(copy: Session, source: str) -> Iterator[Remnant]:
    for row in copy.entries:
        if row.kind in MESSAGES:
            yield from (Remnant(block.role, block.text, source) for block in copy.blocks(row))


def _in_torn_lines(session: Session, source: str) -> Iterator[Remnant]:
    for bad in session.bad_lines:
        for gap in bad.gaps() if bad.kind in (salvage.TORN, salvage.MALFORMED) else ():
            # A zeroed block may begin in one speaker's row and end in another's.
            for fragment in re.split(rb"\0+", session.source.read(*gap)):
                yield from (Remnant(_speaker(fragment), text, source, bad.line) for text in _texts(fragment))


def _speaker(fragment: bytes) -> Role | None:
    """Who wrote the record, if the fragment still names exactly one kind of speaker."""
    names = set(_SPEAKER.findall(fragment))
    if any(name.startswith(b"tool") for name in names):
        return "tool"
    return "user" if names == {b"user"} else "assistant" if names and b"user" not in names else None


def _texts(fragment: bytes) -> Iterator[str]:
    """The texts in a fragment. A string whose key is lost counts only if it looks like prose, and not like an id."""
    keyless = (found[1] for pattern in (_END_OF_TEXT, _VALUE_OF_LOST_KEY) if (found := pattern.match(fragment)))
    prose = [raw for raw in keyless if b" " in raw.strip() or len(raw) > 4 * _DISTINCTIVE]
    for raw in (*prose, *_TEXT.findall(fragment)):
        whole = _CUT_ESCAPE.sub(rb"\1", raw.rstrip(b"\r\n"))
        try:
            yield salvage.parse(b'"' + whole + b'"')
        except ValueError:
            yield whole.decode(errors="replace")


def _in_backups(session: Session) -> Iterator[Remnant]:
    """Every text in our backups of the session and in the client's own. A backup that cannot be read is skipped."""
    path = backups.original_of(session.path) or os.path.realpath(session.path)
    home = session.agent.home
    clients_copies = home.copies(path) if isinstance(home, KeepsOwnBackups) else []
    for backup in (*backups.all_of(path), *clients_copies):
        with suppress(OSError, DoctorError), open_source(backup) as source:
            for old in sessions_in(backup, source):
                yield from (each._replace(line=None) for each in _in_torn_lines(old, "backup"))
                yield from _messages_in(old, "backup")
