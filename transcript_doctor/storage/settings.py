"""The clients' settings files. A file that is missing or cannot be parsed raises no error.

The parsers are slow to import, so each is imported only when there is a file to parse.
"""

from __future__ import annotations

from contextlib import suppress

import orjson

from ..errors import DoctorError, reason
from ..values import Record
from .remembering import while_unchanged
from .source import open_source

_MAX_SIZE = 16 << 20
_MAX_YAML_DEPTH = 32


@while_unchanged
def json5_settings(path: str) -> Record:
    """The object in a JSON5 file. JSON with comments is a subset of JSON5."""
    return (_json5_object(text) or {}) if (text := _text_of(path)) else {}


@while_unchanged
def toml_settings(path: str) -> Record | None:
    """None if the file cannot be read, because then it may define anything."""
    if (text := _text_of(path)) is not None:
        import tomllib

        with suppress(ValueError, RecursionError):
            return tomllib.loads(text)
    return None


def yaml_strings(path: str) -> dict[str, str]:
    """The top-level scalars of a YAML mapping as text, without nulls. A damaged file gives those before the damage.

    This takes the parser's events, because building the whole document can overflow the stack of PyYAML's C loader.
    """
    if not (text := _text_of(path)):
        return {}
    import yaml

    depth = 0
    nodes: list[str | None] = []  # Keys and values alternate. None stands for anything but text.
    with suppress(yaml.YAMLError):
        for event in yaml.parse(text, yaml.CBaseLoader):
            if depth == 1 and isinstance(event, yaml.ScalarEvent):
                nodes.append(None if not event.style and event.value in ("", "~", "null") else event.value)
            elif depth == 1 and isinstance(event, yaml.NodeEvent):
                nodes.append(None)
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_YAML_DEPTH or (depth == 1 and isinstance(event, yaml.SequenceStartEvent)):
                break
    return {key: value for key, value in zip(nodes[::2], nodes[1::2], strict=False) if key and value}


def problem_with(path: str) -> str:
    """Why a settings file in JSON, JSON5 or TOML cannot be read; empty if it can, or if it is missing or blank."""
    try:
        text = _read_text(path)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return ""
    except (OSError, DoctorError) as error:
        return reason(error)
    if path.endswith(".toml"):
        return "it is not valid TOML" if toml_settings(path) is None else ""
    return "it is not a valid JSON object" if text.strip() and _json5_object(text) is None else ""


def _json5_object(text: str) -> Record | None:
    try:
        value = orjson.loads(text)
    except ValueError:
        import pyjson5

        try:
            value = pyjson5.decode(text)
        except (pyjson5.Json5Exception, RecursionError):
            return None
    return value if isinstance(value, dict) else None


def _text_of(path: str) -> str | None:
    """None if the file cannot be read."""
    with suppress(OSError, DoctorError, ValueError):
        return _read_text(path)
    return None


def _read_text(path: str) -> str:
    with open_source(path) as source:
        return source.read(0, _MAX_SIZE).decode("utf-8-sig", errors="replace")
