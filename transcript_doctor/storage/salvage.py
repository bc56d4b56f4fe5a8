"""Work out why bytes do not parse, and find the whole records among them."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Final, NamedTuple, NoReturn

import orjson

from ..patterns import lazy_pattern
from ..values import Record, mapping
from .splice import STRING, without_spaces

# A record's line number, offset, bytes, value and flags (SALVAGED or 0). It is a plain tuple for speed.
Row = tuple[int, int, bytes, Record, int]
SALVAGED: Final = 1  # the record was not alone and whole on its line

# What can be wrong with a line.
GLUED: Final = "glued"
SPLIT: Final = "split"
NUL: Final = "nul"
TORN: Final = "torn"
MALFORMED: Final = "malformed"
NON_OBJECT: Final = "non-object"
UNCHECKED: Final = "unchecked"
INVALID_UTF8: Final = "not unicode"
SURROGATE: Final = "surrogate"

# Each failed attempt to parse can cost a pass over the line.
_SEARCH_BUDGET = 256 << 20
_OPENING = lazy_pattern(r'\{\s*+"[^"\\,][^"\\]{0,200}+"\s*+:')
_FOLLOWER = lazy_pattern(r"[ \t]*(?:[\r\n\0{,\]\xef]|\Z)")
_ENCLOSED = lazy_pattern(r'[ \t]*(?:[\]}]|,[ \t]*["{])')
_FILLER = lazy_pattern(rb"[\s\0]++|\xef\xbb\xbf")
_STRING = lazy_pattern(STRING, re.DOTALL)
_CONTROL = lazy_pattern(rb"[\x01-\x1f]")
_ESCAPE = lazy_pattern(rb"\\(?:ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(ud[89a-f][0-9a-f]{2})|.)", re.IGNORECASE)


class BadLine(NamedTuple):
    """A line, or a run of lines, that is not one clean record."""

    kind: str
    line: int
    start: int
    end: int
    detail: str = ""
    records: Sequence[tuple[int, int]] = ()  # the spans of the whole records inside

    def gaps(self) -> list[tuple[int, int]]:
        """The spans before, between and after the records."""
        starts = [self.start, *(end for _, end in self.records)]
        return list(zip(starts, [*(start for start, _ in self.records), self.end], strict=True))


class _SearchBudgetExceeded(Exception):
    """The search for whole records has used up its budget."""


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


def _decoder(strict: bool, constant: Callable[[str], object] = _refuse) -> json.JSONDecoder:
    """A decoder for what JavaScript accepts and orjson refuses, such as a number of any size."""
    return json.JSONDecoder(strict=strict, parse_constant=constant, parse_int=lambda n: float(n) if n[20:] else int(n))


_STRICT = _decoder(strict=True)
_LENIENT = _decoder(strict=False)
ANY_JSON = _decoder(strict=False, constant=float)  # It also accepts NaN, which clients in Python write.


def without_lone_surrogates(raw: bytes) -> bytes:
    if b"\\ud" not in raw and b"\\uD" not in raw:
        return raw
    return _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], raw)


def as_valid_utf8(raw: bytes) -> bytes:
    return raw.decode(errors="replace").encode()


def on_one_line(raw: bytes) -> bytes:
    """A salvaged record with its raw control characters escaped and its line breaks gone."""

    def escape(control: re.Match[bytes]) -> bytes:
        return json.dumps(control[0].decode())[1:-1].encode()

    escaped = _STRING.sub(lambda string: _CONTROL.sub(escape, string[0]), raw)
    return without_spaces(escaped) if b"\n" in escaped else escaped


def parse(raw: bytes, decoder: json.JSONDecoder = _LENIENT) -> Any:
    """Parse bytes that orjson refused. Whatever is not valid Unicode becomes U+FFFD."""
    return decoder.decode(without_lone_surrogates(raw).decode(errors="replace"))


def record_in(raw: bytes) -> Record:
    """Parse the bytes of a row again. The result is empty if they hold no record, as when the file has changed."""
    try:
        record = orjson.loads(raw)
    except orjson.JSONDecodeError:
        try:
            record = parse(raw, ANY_JSON)
        except (ValueError, RecursionError):
            return {}
    return mapping(record)


def parse_leniently(line: int, start: int, raw: bytes, bad_lines: list[BadLine]) -> Record | None:
    """Parse a line that orjson refused as the clients would. Returns None if they would refuse it too."""
    try:
        record = parse(raw, _STRICT)
    except (ValueError, RecursionError):
        return None
    if not isinstance(record, dict):
        return None
    for kind, mend in ((INVALID_UTF8, as_valid_utf8), (SURROGATE, without_lone_surrogates)):
        if mend(raw) != raw:
            bad_lines.append(BadLine(kind, line, start, start + len(raw)))
    return record


def recover(
    line: int, start: int, raw: bytes, bad_lines: list[BadLine], is_row: Callable[[Record], bool]
) -> Iterator[Row]:
    """Yield the whole records in a run of unreadable lines, and add one `BadLine` for the run."""
    try:
        found = list(_whole_records(raw, is_row))
        spans = [(start + begin, start + end) for begin, end, _ in found]
        run = BadLine("", line, start, start + len(raw), records=spans)
        kind = _diagnose(run, raw)
    except (RecursionError, _SearchBudgetExceeded):
        bad_lines.append(BadLine(UNCHECKED, line, start, start + len(raw), "is nested too deeply"))
        return
    has_null = any(text.strip() == b"null" for text in raw.split(b"\n"))
    bad_lines.append(run._replace(kind=kind, detail="null" if has_null else ""))
    counted = 0
    for begin, end, record in found:
        line += raw.count(b"\n", counted, begin)
        counted = begin
        yield line, start + begin, raw[begin:end], record, SALVAGED


def _whole_records(raw: bytes, is_row: Callable[[Record], bool]) -> Iterator[tuple[int, int, Record]]:
    text = raw.decode("latin-1")  # Each byte becomes one character, so positions in the text are byte offsets.
    position = settled = 0
    attempts = max(16, min(1024, _SEARCH_BUDGET // (len(raw) + 1)))
    while opening := _OPENING.search(text, position):
        begin = opening.start()
        if not (end := _end_of_object(text, begin)):
            position = begin + 1
            if not (attempts := attempts - 1):  # Each failure is an object that the tear left open.
                raise _SearchBudgetExceeded
            continue
        position = end
        record = parse(raw[begin:position])
        # Beside a fragment, an object may be only a part of the record that was torn.
        follows_a_record = settled >= 0 and not _FILLER.sub(b"", raw[settled:begin])
        stands_alone = follows_a_record and not _ENCLOSED.match(text, position)
        if stands_alone or (is_row(record) and _FOLLOWER.match(text, position)):
            settled = position
            yield begin, position, record
        else:
            settled = -1


def _end_of_object(text: str, begin: int) -> int | None:
    try:
        _, end = _LENIENT.raw_decode(text, begin)
    except ValueError:
        return None
    # A zeroed block can run from a string of one record into a string of another, and leave valid JSON.
    return None if text.find("\0", begin, end) >= 0 else end


def _diagnose(run: BadLine, raw: bytes) -> str:
    gaps = [raw[start - run.start : end - run.start] for start, end in run.gaps()]
    fragments = [gap.strip(b"\0 \t\r\n") for gap in gaps if _FILLER.sub(b"", gap)]
    if not fragments:
        if b"\0" in raw:
            return NUL
        return SPLIT if any(on_one_line(part) != part for part in _parts(run, raw)) else GLUED
    try:
        return TORN if isinstance(parse(raw), dict) else NON_OBJECT
    except ValueError:
        return MALFORMED if any(map(_has_syntax_error, fragments)) else TORN


def _parts(run: BadLine, raw: bytes) -> Iterator[bytes]:
    return (raw[start - run.start : end - run.start] for start, end in run.records)


def _has_syntax_error(fragment: bytes) -> bool:
    """Whether a whole record has a syntax error, such as a missing comma. A torn record is valid up to its end."""
    if not (fragment.startswith(b"{") and fragment.endswith((b"}", b"},"))) or b"\0" in fragment:
        return False
    try:
        parse(fragment)
    except json.JSONDecodeError as error:
        return error.pos < len(error.doc) and not error.msg.startswith("Unterminated")
    except ValueError:
        return True
    return True
