"""Read fields, counts, times and ids from parsed JSON, in which any value may have the wrong type."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from xxhash import xxh3_128_digest

from .patterns import lazy_pattern

Record = dict[str, Any]
JsonPath = tuple[str | int, ...]

_LAST_MOMENT = 253_400_000_000  # in the year 9999
UUID_PATTERN = lazy_pattern(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def dig(value: Any, *keys: str) -> Any:
    """The value below these nested keys; None if a key is missing or a value on the way is not an object."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def value_at(value: Any, path: JsonPath) -> Any:
    """The value at a path that is known to exist."""
    for key in path:
        value = value[key]
    return value


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def array(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def mapping(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def total(counts: object, *keys: str) -> float:
    """The sum of those fields that hold a positive number."""
    return sum([n for n in map(mapping(counts).get, keys) if (type(n) is int or type(n) is float) and 0 < n < 1e18])


def moment(time: object) -> float | None:
    """Seconds since the epoch, or None for anything but an ISO timestamp."""
    try:
        parsed = datetime.fromisoformat(time) if isinstance(time, str) else None
    except ValueError:
        return None
    return (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp() if parsed else None


def timestamp(seconds: float) -> str:
    """An ISO timestamp in UTC with milliseconds, as clients write it. The year is clamped to 1970 through 9999."""
    seconds = min(max(seconds, 0), _LAST_MOMENT)
    return datetime.fromtimestamp(round(seconds, 3), UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def new_id(*seed: object) -> str:
    """A UUID that depends only on the seed, so that a dry run and the repair agree."""
    return str(UUID(bytes=xxh3_128_digest(repr(seed).encode()), version=4))
