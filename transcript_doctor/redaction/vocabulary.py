"""The list of what may stay in a redacted file. Each agent has one in its folder, as `redact.toml`.

A key counts only in the object in which the client writes it. The same key in free-form data, such as a tool's input,
is the user's and is replaced with its value. So `redact.toml` has a table `[objects.NAME]` for each kind of object.
`record` describes the top level of a session; `side_record` and `side_document` describe that of its side files.
A table lists the keys that stay, by what stays of their values:

    free     Nothing stays.
    keys     True and false stay, and so do the `marks` in a string.
    errors   As for `keys`, and so do the phrases in `error_phrases.py`. This is for the message of a failed request.
    names    As for `keys`, and a string that is one of the `words` stays.
    facts    As for `names`, and numbers, times and versions stay.
    media    Of base64, the type and the size in pixels stay.
    nested   The value is an object, or an array of objects, that the table of the same name describes. `KEY:NAME` names
             another table, and the key `*` stands for all keys, which are then replaced.

`words` lists the client's own names for types and roles. `marks` lists patterns for the phrases that the client writes
into text and that a rule looks for. A pattern is found fastest if it begins with `^` or with plain characters.
"""

from __future__ import annotations

import inspect
import tomllib
from collections import defaultdict
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

from ..adapter.agent import Agent
from ..errors import DoctorError

ANY_KEY = "*"


class Keeps(IntEnum):
    """What stays of a value. The names are those of the lists. Where a key's place is unknown, the later one counts."""

    FREE = 0
    KEYS = 1
    MEDIA = 2
    ERRORS = 3
    NAMES = 4
    FACTS = 5


class Field(NamedTuple):
    keeps: Keeps = Keeps.FREE
    shape: str = ""  # the table that describes an object in this place; empty if such an object is free-form


class Vocabulary(NamedTuple):
    shapes: dict[str, dict[str, Field]]  # the fields of each kind of object, by key
    words: frozenset[str]
    marks: list[str]


# The shape of an object whose place is not known, because the beginning of its line is lost.
ANYWHERE = "(anywhere)"


def vocabulary_of(agent: Agent[Any]) -> Vocabulary:
    """An agent that is built on another agent has the lists of both."""
    files = (
        Path(inspect.getfile(kind)).with_name("redact.toml") for kind in type(agent).__mro__ if issubclass(kind, Agent)
    )
    if not (documents := [tomllib.loads(file.read_text(encoding="utf-8")) for file in files if file.exists()]):
        raise DoctorError(f"there is no list of what may stay in a file of {agent.name}")
    shapes: dict[str, dict[str, Field]] = defaultdict(dict)
    for document in documents:
        for name, table in document["objects"].items():
            shapes[name] |= _fields_in(table)
    shapes[ANYWHERE] = _all_fields(shapes)
    words = frozenset(word for document in documents for word in document["words"].split())
    return Vocabulary(shapes, words, [mark for document in documents for mark in document.get("marks", ())])


def _fields_in(table: dict[str, str]) -> dict[str, Field]:
    fields = {key: Field(keeps) for keeps in Keeps for key in table.get(keeps.name.lower(), "").split()}
    for item in table.get("nested", "").split():
        key, _, shape = item.partition(":")
        fields[key] = fields.get(key, Field())._replace(shape=shape or key)
    return fields


def _all_fields(shapes: dict[str, dict[str, Field]]) -> dict[str, Field]:
    merged: dict[str, Field] = {}
    for fields in shapes.values():
        for key, field in fields.items():
            known = merged.get(key, Field())
            keeps = Keeps.KEYS if field.keeps is Keeps.ERRORS else field.keeps  # The text may be the user's.
            merged[key] = Field(max(known.keeps, keeps), ANYWHERE if known.shape or field.shape else "")
    merged.pop(ANY_KEY, None)
    return merged
