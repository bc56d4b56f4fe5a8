"""A copy of a session that can go into a bug report: the same findings, and none of its content."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ..adapter.abilities import KeepsEvidence
from ..adapter.databases import StoresInDatabase
from ..analysis.loss import Analysis
from ..core.session import Session
from ..errors import DoctorError
from ..redaction.minimal import minimised, rules_in
from ..redaction.tokens import Redactor
from ..redaction.vocabulary import vocabulary_of
from ..sessions.identify import sample_of
from ..sessions.open import read_as_utf8, sessions_in
from ..sessions.resolve import Target, open_session
from ..storage.source import FileSource, open_source

Rules = set[tuple[str, str]]  # each a rule's id and a severity
Files = dict[str, bytes]  # by their paths in the output folder, the session first


class Redacted(NamedTuple):
    files: Files
    missing: Rules  # findings of the original that the copy lacks
    extra: Rules  # findings of the copy that the original lacks
    has_evidence: bool  # the original has other files that its findings may rest on


def redact(target: Target, minimal: bool, with_evidence: bool) -> Redacted:
    with open_session(target, any_encoding=True) as session:
        wanted, home = rules_in(Analysis(session)), session.agent.home
        evidence = home.evidence(session.path) if isinstance(home, KeepsEvidence) else []
        attempts = []
        for same_lengths in (False, True):  # Short stand-ins reveal less, but some faults depend on size.
            files = _redacted(session, evidence if with_evidence else [], same_lengths)
            with _staged(files) as read:
                copy = read(next(iter(files.values())))
                attempts.append((files, rules_in(Analysis(copy)) if copy else set()))
            if attempts[-1][1] == wanted:
                break
    files, found = min(attempts, key=lambda attempt: len(attempt[1] ^ wanted))
    return Redacted(_minimal(files, found) if minimal else files, wanted - found, found - wanted, bool(evidence))


def _redacted(session: Session, evidence: list[str], same_lengths: bool) -> Files:
    redactor, agent = Redactor(vocabulary_of(session.agent), same_lengths), session.agent
    source, encoding = read_as_utf8(session).source, session.origin.encoding
    is_document = not agent.editor(session).append_only or sample_of(session.path, source).is_document()
    if is_document:
        data = redactor.document(source.read(0, source.size), "record")
    else:
        data = b"".join(redactor.lines(source, agent, "record"))
    data = data.decode(errors="replace").encode(encoding) if encoding else data
    is_stored = session.origin.in_database
    if is_stored and isinstance(agent, StoresInDatabase) and (database := agent.database_of(session, data)):
        return {"session.sqlite": database}
    if not evidence:
        return {"session.json" if is_document else "session.jsonl": data}
    paths = [Path(path).absolute() for path in (session.path, *evidence)]
    top = Path(os.path.commonpath([path.parent for path in paths]))
    names = [os.path.join(*map(redactor.strings.text, path.relative_to(top).parts)) for path in paths]
    files = {names[0]: data}
    for name, path in zip(names[1:], evidence, strict=True):
        with suppress(OSError, DoctorError), open_source(path) as side:
            if path.endswith(".jsonl"):
                files[name] = b"".join(redactor.lines(side, agent, "side_record"))
            else:
                files[name] = redactor.document(side.read(0, side.size), "side_document")
    return files


@contextmanager
def _staged(files: Files) -> Iterator[Callable[[bytes], Session | None]]:
    """Put the files in a temporary folder, and give a function that reads bytes as if they were the session there."""
    with TemporaryDirectory() as folder:
        for name, data in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(data)
        path = os.path.join(folder, next(iter(files)))
        yield lambda data: next(sessions_in(path, FileSource(BytesIO(data))), None)


def _minimal(files: Files, rules: Rules) -> Files:
    name = next(iter(files))
    with _staged(files) as read:
        if not (whole := read(files[name])) or whole.origin.encoding or whole.origin.in_database:
            return files

        def gives_the_same(data: bytes) -> Session | None:
            session = read(data) if data.strip() else None
            is_alike = session and (session.agent, session.origin.read_only) == (whole.agent, whole.origin.read_only)
            return session if session and is_alike and rules_in(Analysis(session)) == rules else None

        source = minimised(whole, gives_the_same).source
    return files | {name: source.read(0, source.size)}
