"""What clients share in how they name a project's folder after the project's path."""

from __future__ import annotations

import re


def dashed(project: str) -> str:
    """The path with a dash for each character that is not an ASCII letter or digit.

    JavaScript counts UTF-16 units, so a character beyond U+FFFF, such as an emoji, gives two dashes.
    """
    return re.sub("[^A-Za-z0-9]", lambda found: "--" if found[0] > "\uffff" else "-", project)
