"""The data in `rules/`: a page for each rule, and the JSON schemas."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import orjson

from .errors import DoctorError

if TYPE_CHECKING:
    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

Severity = Literal["error", "warning"]


class Page(NamedTuple):
    id: str
    summary: str
    severity: str
    formats: str  # "pi, codex", "any" or "any but pi, codex"
    fix: str
    text: str

    def covers(self, format: str) -> bool:
        is_named = format in self.formats.removeprefix("any but ").split(", ")
        return not is_named if self.formats.startswith("any") else is_named


@cache
def data_folder() -> str:
    """An installed package holds the data as `_rules`. In a checkout it lies beside the package."""
    package = os.path.dirname(__file__)
    installed = os.path.join(package, "_rules")
    return installed if os.path.isdir(installed) else os.path.join(os.path.dirname(package), "rules")


def _read(*name: str) -> str:
    with open(os.path.join(data_folder(), *name), encoding="utf-8") as file:
        return file.read()


@cache
def rule_ids() -> list[str]:
    return sorted(name.removesuffix(".md") for name in os.listdir(data_folder()) if name.endswith(".md"))


@cache
def page(id: str) -> Page:
    require_rules([id])
    _, front_matter, text = _read(f"{id}.md").split("---\n", 2)
    fields = dict(line.split(": ", 1) for line in front_matter.splitlines())
    return Page(id, fields["summary"], fields["severity"], fields["formats"], fields["fix"], text.strip())


def require_rules(ids: Iterable[str]) -> None:
    for id in ids:
        if id not in rule_ids():
            raise DoctorError(unknown("rule", id, rule_ids()))


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """The message for a name that is not among the known ones, with the closest of those."""
    from difflib import get_close_matches

    return f"unknown {what} {name!r}; the nearest is {get_close_matches(name, list(known), 1, 0)[0]!r}"


def schema(name: str) -> Any:
    return orjson.loads(_read("schemas", f"{name}.json"))


@cache
def _validator(name: str) -> Validator:
    # Importing jsonschema takes longer than scanning a small file.
    from jsonschema import Draft202012Validator

    return Draft202012Validator(schema(name))


def schema_problem(schema_name: str, value: Any) -> str | None:
    """How `value` breaks the schema, in words that quote none of its content; None if it is valid."""
    errors = sorted(_validator(schema_name).iter_errors(value), key=lambda error: -len(error.absolute_path))
    return _describe(errors[0]) if errors else None


def _describe(error: ValidationError) -> str:
    path = [str(key) for key in error.absolute_path]
    wanted: Any = error.validator_value
    found: Any = error.instance
    if error.validator == "required":
        return f"`{'.'.join([*path, next(key for key in wanted if key not in found)])}` is missing"
    if error.validator == "additionalProperties":
        known = error.schema["properties"] if isinstance(error.schema, dict) else {}
        return unknown("key", next(key for key in found if key not in known), known)
    subject = f"`{'.'.join(path)}`" if path else "the record"
    if error.validator == "type":
        return f"{subject} must be of type {' or '.join([wanted] if isinstance(wanted, str) else wanted)}"
    return f"{subject} has a value that is not allowed"
