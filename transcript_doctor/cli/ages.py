"""Ages on the command line, such as `12h` or `30d`."""

from __future__ import annotations

import re

_SECONDS = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def age_in_seconds(text: str, units: str) -> int | None:
    """None unless the text is a whole number followed by one of the letters in `units`."""
    found = re.fullmatch(f"([0-9]{{1,9}})([{units}])", text)
    return int(found[1]) * _SECONDS[found[2]] if found else None
