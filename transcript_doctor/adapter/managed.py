"""System-wide settings, which a client obeys even in a scratch home.

Each release may add a setting that redirects requests or runs a program. So a driver lists the settings that are known
to be harmless, and any other setting stops `verify`.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import NoReturn

from ..errors import DoctorError
from ..storage.settings import json5_settings, problem_with, toml_settings
from ..storage.side_files import names_in
from ..values import Record


def require_harmless(paths: Iterable[str], harmless: str) -> None:
    """Refuse if one of these JSON or TOML files holds any other setting than those that the pattern `harmless` fits.

    A nested setting is named with dots, as `env.DISABLE_TELEMETRY`. All that lies below a harmless name is harmless.
    """
    for path in paths:
        if problem := problem_with(path):
            _refuse(f"the managed settings in {path} cannot be checked ({problem})")
        settings = toml_settings(path) if path.endswith(".toml") else json5_settings(path)
        if name := next(_other_settings(settings or {}, harmless), None):
            _refuse(f"{path} has the managed setting `{name}`")


def require_no_policy(place: str) -> None:
    """Refuse if the system's device management has settings for the client, at this place. Empty means none."""
    if place:
        _refuse(f"this computer has managed settings for the client in {place}")


def json_files_in(folder: str) -> list[str]:
    return [os.path.join(folder, name) for name in names_in(folder) if name.endswith(".json")]


def _other_settings(settings: Record, harmless: str, prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        name = prefix + key
        if name == "$schema" or re.fullmatch(harmless, name):
            continue
        if isinstance(value, dict):
            yield from _other_settings(value, harmless, f"{name}.")
        else:
            yield name


def _refuse(cause: str) -> NoReturn:
    raise DoctorError(
        f"the client was not started: {cause}",
        "A managed setting applies in a scratch home too. It could send the session elsewhere, or run a program.",
    )
