"""Regular expressions that are compiled when they are first used.

Compiling one takes about a tenth of a millisecond, and a scan of healthy files imports dozens that it never uses.
"""

from __future__ import annotations

import re
from typing import Any, AnyStr, cast


class _LazyPattern:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        """Python calls this only for an attribute that is missing, so each method is looked up here once."""
        if name.startswith("__"):  # `abc` probes each attribute of a class for such names.
            raise AttributeError(name)
        value = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, value)
        return value


def lazy_pattern(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Use this like `re.compile`. Call the result's own methods, since the functions of `re` do not accept it."""
    return cast("re.Pattern[AnyStr]", _LazyPattern(pattern, flags))
