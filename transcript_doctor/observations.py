"""Record what a computation learns from the machine, so that a stored result can be told from a stale one.

A function that looks at files, folders or environment variables is decorated with `observed`. While a `Recording` is
active, each call is noted with a digest of its result. The computation's result still holds for as long as repeating
those calls gives the same digests. `tests/test_cache.py` fails if a scan looks at the machine in any other way.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from importlib import import_module
from typing import Any, TypeVar, cast

from xxhash import xxh3_64_hexdigest

Call = tuple[str, ...]  # the module and the name of an observed function, and then its arguments
Function = TypeVar("Function", bound=Callable[..., Any])

_ACTIVE: ContextVar[Recording | None] = ContextVar("recording", default=None)
_FUNCTIONS: dict[Call, Callable[..., object]] = {}


class Recording:
    """The observed calls that were made inside `with recording:` blocks. One recording may be entered many times."""

    def __init__(self) -> None:
        self.digests: dict[Call, str] = {}
        self._outer: Recording | None = None
        self.is_repeatable = True  # False if equal digests would not prove that the result still holds

    def __enter__(self) -> Recording:
        self._outer = _ACTIVE.get()
        _ACTIVE.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _ACTIVE.set(self._outer)


def is_recording() -> bool:
    return _ACTIVE.get() is not None


def mark_unrepeatable() -> None:
    """Keep the result that is being computed out of the cache."""
    if recording := _ACTIVE.get():
        recording.is_repeatable = False


def now() -> float:
    """The current time. A result that depends on it is never cached."""
    mark_unrepeatable()
    return time.time()


def observed(function: Function) -> Function:
    """Decorate a module-level function whose arguments are strings, and whose result has a faithful `repr`.

    Only the result is compared later, so the function itself may look at the machine in any way.
    """
    name = (function.__module__, function.__name__)
    _FUNCTIONS[name] = function
    # Many sessions share one large result, such as an agent's index. Its digest is computed only once.
    latest: dict[Call, tuple[object, str]] = {}

    @wraps(function)
    def noted(*arguments: str) -> object:
        if (recording := _ACTIVE.get()) is None:
            return function(*arguments)
        _ACTIVE.set(None)
        try:
            result = function(*arguments)
        except Exception:
            recording.is_repeatable = False
            raise
        finally:
            _ACTIVE.set(recording)
        if arguments not in latest or latest[arguments][0] is not result:
            latest[arguments] = result, digest_of(result)
        digest = latest[arguments][1]
        if recording.digests.setdefault((*name, *arguments), digest) != digest:
            recording.is_repeatable = False  # The machine changed during the computation.
        return result

    return cast(Function, noted)


def repeat(call: Call) -> str:
    """The digest that a recorded call gives now. Raises an error if the call is not one of an observed function."""
    module, name, *arguments = call
    if module not in sys.modules and module.startswith(f"{__package__}."):
        import_module(module)
    return digest_of(_FUNCTIONS[module, name](*arguments))


def digest_of(value: object) -> str:
    return xxh3_64_hexdigest(repr(value).encode())
