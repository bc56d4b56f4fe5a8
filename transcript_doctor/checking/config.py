"""Settings from `[tool.transcript-doctor]` and from flags."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ..catalog import require_rules, schema_problem
from ..errors import DoctorError
from ..system.paths import relative_path, working_folder

TABLE = "transcript-doctor"


class Settings(NamedTuple):
    select: Sequence[str] = ()
    ignore: Sequence[str] = ()
    strict: bool = False
    client: str | None = None
    per_path_ignores: Mapping[str, Sequence[str]] | None = None
    exclude: Sequence[str] = ()
    root: str = ""  # the folder that globs are relative to
    baseline: str | None = None
    skip_others: bool = False  # whether a named file that is no transcript is skipped instead of being a failure
    spared: frozenset[str] = frozenset()  # real paths of files that `repair` leaves as they are

    def with_flags(
        self, select: Sequence[str], ignore: Sequence[str], strict: bool | None, client: str | None
    ) -> Settings:
        """Each flag replaces its key. A rule that a flag selects is reported even if the file ignores it."""
        require_rules([*select, *ignore])
        _require_version(client)
        per_path = {glob: [*{*rules} - {*select}] for glob, rules in (self.per_path_ignores or {}).items()}
        return self._replace(
            select=select or self.select,
            ignore=ignore or [rule for rule in self.ignore if rule not in select],
            strict=self.strict if strict is None else strict,
            client=client or self.client,
            per_path_ignores=per_path,
        )

    def reports(self, rule: str, path: str) -> bool:
        """Whether a fault of this rule in this file is reported, and may be repaired."""
        if self.spared and os.path.realpath(path) in self.spared:
            return False
        if rule in self.ignore or (self.select and rule not in self.select):
            return False
        return not any(
            rule in rules and self._matches(glob, path) for glob, rules in (self.per_path_ignores or {}).items()
        )

    def excludes(self, path: str) -> bool:
        return bool(self.exclude) and any(self._matches(glob, path) for glob in self.exclude)

    def _matches(self, glob: str, path: str) -> bool:
        """A glob matches a path or any folder above it; one with no slash also matches a name at any depth."""
        relative = relative_path(path, self.root).replace(os.sep, "/")
        glob = glob.removeprefix("./").rstrip("/")
        patterns = [glob, glob.replace("**/", "")]
        if any(fnmatchcase(relative, pattern) or fnmatchcase(relative, f"{pattern}/*") for pattern in patterns):
            return True
        return "/" not in glob and any(fnmatchcase(name, glob) for name in relative.split("/"))


def _require_version(client: str | None) -> None:
    if client is not None and not all(part.isdecimal() for part in client.split(".")):
        raise DoctorError(f"the client must be a version such as 2.1.146, not {client!r}")


def load(path: str | None) -> Settings:
    """Read the given file, or else the nearest `pyproject.toml` at or above the working folder."""
    found = path or _nearest_pyproject()
    try:
        return _read(found, was_named=path is not None) if found else Settings()
    except OSError as error:
        raise DoctorError(f"{found}: {error.strerror}") from error
    except (ValueError, DoctorError) as error:
        raise DoctorError(f"{found}: {error}") from error


def _nearest_pyproject() -> str | None:
    folder = working_folder()
    while not os.path.isfile(path := os.path.join(folder, "pyproject.toml")):
        if os.path.dirname(folder) == folder:
            return None
        folder = os.path.dirname(folder)
    return path


def _read(path: str, was_named: bool) -> Settings:
    with open(path, "rb") as file:
        raw = file.read()
    # A pyproject.toml that does not mention us is not parsed, so that an error in it does not stop us.
    if not was_named and TABLE.encode() not in raw:
        return Settings()
    import tomllib

    document = tomllib.loads(raw.decode("utf-8-sig"))
    is_pyproject = not was_named or "tool" in document or os.path.basename(path) == "pyproject.toml"
    tools = document.get("tool")
    table: Any = (tools.get(TABLE, {}) if isinstance(tools, dict) else {}) if is_pyproject else document
    if table != {} and (problem := schema_problem("config", table)):
        raise DoctorError(problem)
    per_path = table.get("per-path-ignores", {})
    select, ignore = table.get("select", []), table.get("ignore", [])
    require_rules([*select, *ignore, *(rule for rules in per_path.values() for rule in rules)])
    root = os.path.dirname(os.path.abspath(path))
    _require_version(client := table.get("client"))
    baseline = os.path.join(root, table["baseline"]) if "baseline" in table else None
    strict, exclude = table.get("strict", False), table.get("exclude", [])
    return Settings(select, ignore, strict, client, per_path, exclude, root, baseline)
