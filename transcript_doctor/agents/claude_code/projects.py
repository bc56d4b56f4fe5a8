"""How Claude Code names the folder that holds a project's sessions."""

from __future__ import annotations

import os
from unicodedata import normalize

from ...adapter.folder_names import dashed
from ...patterns import lazy_pattern

_LONGEST_NAME = 200  # A longer name is cut here and gets a hash.
_BASE_36 = "0123456789abcdefghijklmnopqrstuvwxyz"
_FOLDER_NAME = lazy_pattern(r"-|[A-Za-z]--")  # What becomes of `/`, `\\server` and `C:\`.


def project_folder(config: str, project: str) -> str:
    """The folder in which the client looks for the project's sessions."""
    projects = os.path.join(config, "projects")
    if pinned := _pinned_name(config):
        return os.path.join(projects, pinned)
    folder = os.path.join(projects, folder_name(project))
    if project.isascii() or os.path.isdir(folder):
        return folder
    composed = os.path.join(projects, folder_name(normalize("NFC", project)))  # Some releases compose accents first.
    return composed if os.path.isdir(composed) else folder


def folder_name(project: str) -> str:
    name = dashed(project)
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}-{_hash(project)}"


def is_named_for(project: str, folder: str) -> bool:
    """Whether some release of the client gives the project's folder this name. They differ in accents and hashes."""
    name, spellings = os.path.normcase(os.path.basename(folder)), [project]
    if not project.isascii():
        spellings.append(normalize("NFC", project))
    names = (os.path.normcase(folder_name(spelling)) for spelling in spellings)
    return any(each[: _LONGEST_NAME + 1] == name[: _LONGEST_NAME + 1] for each in names)


def is_folder_name(name: str) -> bool:
    """Whether the name could have been made from an absolute path of any system."""
    return bool(_FOLDER_NAME.match(name))


def _pinned_name(config: str) -> str:
    """The name that the environment sets for every project. The client obeys it only with `CLAUDE_CONFIG_DIR`."""
    name, chosen = os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME", ""), os.environ.get("CLAUDE_CONFIG_DIR")
    is_one_name = name == os.path.basename(name) and name not in (os.curdir, os.pardir)
    is_chosen = chosen and os.path.realpath(os.path.expanduser(chosen)) == os.path.realpath(config)
    return name if is_one_name and is_chosen else ""


def _hash(project: str) -> str:
    """Java's string hash over the UTF-16 units, as a signed 32-bit number. Its absolute value is given in base 36."""
    units, value = project.encode("utf-16-be", "surrogatepass"), 0
    for at in range(0, len(units), 2):
        value = (value * 31 + int.from_bytes(units[at : at + 2])) % (1 << 32)
    value, text = min(value, (1 << 32) - value), ""
    while value:
        value, digit = divmod(value, 36)
        text = _BASE_36[digit] + text
    return text or "0"
