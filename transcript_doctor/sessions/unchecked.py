"""Explain why a file gave no session. This runs only for a file that the user named, so it may read the file again."""

from __future__ import annotations

from codecs import BOM_UTF8

from ..errors import DoctorError, reason
from ..storage.packing import compression_of
from ..storage.row_arrays import begins_as_array
from ..storage.sample import HEAD_REACH
from ..storage.source import BLOCK, Source, open_source
from .identify import identify, sample_of
from .open import SQLITE_MAGIC

_PACKED_WITH = {b"BZh": "bzip2", b"\xfd7zXZ\0": "xz", b"PK\x03\x04": "zip"}


def why_no_session(path: str) -> str:
    try:
        with open_source(path) as source:
            return why_not_a_session(path, source)
    except (OSError, DoctorError) as error:
        return reason(error)


def why_not_a_session(path: str, source: Source) -> str:
    return _by_container(path, source) or _by_content(path, source)


def _by_container(path: str, source: Source) -> str:
    head = source.read(0, len(SQLITE_MAGIC))
    if not head:
        return "it is empty, and its name is not that of a session"
    if head == SQLITE_MAGIC:
        return "it is a database that holds no session of a supported agent"
    if path.endswith(".sqlite"):
        return "it is named as a database, but does not begin as an SQLite file does"
    if compression := compression_of(head):
        return f"it is packed with {compression}, and what it holds is no live session of a supported agent"
    packer = next((name for magic, name in _PACKED_WITH.items() if head.startswith(magic)), None)
    return f"it is packed with {packer}; unpack it first" if packer else ""


def _by_content(path: str, source: Source) -> str:
    sample = sample_of(path, source)
    if identity := identify(sample):
        if identity.agent.home.is_side_file(path):
            return f"it is a log or a working copy that {identity.agent.name} keeps, and not a session"
        return f"it holds records of {identity.agent.name}, but most of its lines are other text"
    if sample.is_wiped():
        return "it holds only NUL bytes or fragments, and its name is not that of a session"
    if begins_as_array(source):
        return "it is a JSON array, but not of the rows of one session of a supported agent"
    if sample.is_document():
        if source.read(0, BLOCK).removeprefix(BOM_UTF8).lstrip().startswith((b"```", b"//", b"/*")):
            return "it begins with a code fence or a comment, which JSON does not allow"
        return "it is not a session document of a supported agent"
    if next(sample.head(), None) is not None:
        return "its records are not those of a supported agent"
    where = f" in its first {HEAD_REACH >> 20} MiB" if source.size > HEAD_REACH else ""
    return f"it holds no JSON record in UTF-8{where}"
