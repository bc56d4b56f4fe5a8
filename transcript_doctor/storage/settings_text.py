"""Edit a JSON settings file, and keep its comments, its indentation, its line ends and its byte order mark."""

from __future__ import annotations

import json
import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable

from ..errors import DoctorError, reason
from ..values import JsonPath, Record
from . import splice, store
from .source import open_source

_STRING_OR_COMMENT = re.compile(b"(" + splice.STRING + rb")|//[^\r\n]*|/\*.*?\*/|\A" + BOM_UTF8, re.DOTALL)
_USUAL_INDENT = b"  "


class SettingsText:
    """The bytes of a settings file. Each method changes `raw`, and touches only the member that it names."""

    def __init__(self, raw: bytes, allows_comments: bool) -> None:
        """Raises `DoctorError` unless the text is blank or holds one JSON object."""
        self._newline = b"\r\n" if b"\r\n" in raw else b"\n"
        self.raw = raw
        if not allows_comments and self._masked().strip() != raw.removeprefix(BOM_UTF8).strip():
            raise DoctorError("it has comments, which this client does not accept in its settings")
        if not self._masked().strip():
            ends_in_comment = raw.removeprefix(BOM_UTF8).rpartition(b"\n")[2].strip()
            self.raw += (self._newline if ends_in_comment else b"") + b"{}" + self._newline
        self.values()

    def values(self) -> Record:
        try:
            values = json.loads(self._masked().decode())
        except UnicodeDecodeError:
            raise DoctorError("it is not saved as UTF-8") from None
        except (ValueError, RecursionError) as error:
            raise DoctorError(f"it is not valid JSON ({error})") from None
        if not isinstance(values, dict):
            raise DoctorError("it must hold a JSON object")
        return values

    def set(self, path: JsonPath, value: object) -> None:
        """Give the key at `path` this value. Objects that are missing on the way are added."""
        masked = self._masked()
        if member := splice.locate(masked, path):
            self._replace(member.value_start, member.end, self._formatted(value, self._indent_at(member.start)))
        elif not (holder := splice.locate(masked, path[:-1])):
            self.set(path[:-1], {path[-1]: value})
        elif masked[holder.value_start] in b"{":
            self._add(holder.value_start, splice.encode(path[-1]) + b": ", value)
        else:
            raise DoctorError(f"its `{'.'.join(map(str, path[:-1]))}` must be an object")

    def append(self, path: JsonPath, value: object) -> None:
        """Add the value to the end of the array at `path`, which is created if it is missing."""
        if array := splice.locate(self._masked(), path):
            self._add(array.value_start, b"", value)
        else:
            self.set(path, [value])

    def remove(self, path: JsonPath) -> None:
        """Take out an existing member with its comma. Comments before and after the member stay."""
        masked = self._masked()
        holder, member = splice.locate(masked, path[:-1]), splice.locate(masked, path)
        assert holder and member
        before = self.raw[: member.start].rstrip()
        # The line break that ends a `//` comment must stay, unless another line break follows the member.
        is_alone_on_line = re.match(rb",?[ \t]*\r?\n", self.raw[member.end :])
        start = len(before) if is_alone_on_line or masked[len(before) - 1] in b"{[," else member.start
        following = len(masked) - len(masked[member.end :].lstrip())
        preceding = len(masked[: member.start].rstrip()) - 1
        if masked[following] in b",":
            self._replace(following, following + 1, b"")
        self._replace(start, member.end, b"")
        if masked[following] not in b"," and masked[preceding] in b",":
            self._replace(preceding, preceding + 1, b"")
        if empty := re.compile(rb"[{[](\s+)[]}]").match(self.raw, holder.value_start):
            self._replace(*empty.span(1), b"")

    def _add(self, opening: int, key: bytes, value: object) -> None:
        """Add a member to the object or array that opens at this offset, in the layout of the last member."""
        masked = self._masked()
        members = list(splice.members(masked, opening))
        end = members[-1].end if members else opening + 1
        closing = len(masked) - len(masked[end:].lstrip())
        if members and b"\n" not in masked[opening : members[-1].start]:
            self._replace(end, end, b", " + key + _encoded(value, None))
            return
        outer = self._indent_at(opening)
        indent = self._indent_at(members[-1].start) if members else outer + self._indent_step()
        text = self._newline + indent + key + self._formatted(value, indent)
        after_comments = len(self.raw[:closing].rstrip())
        closes_on_own_line = b"\n" in self.raw[after_comments:closing]
        self._replace(after_comments, after_comments, text if closes_on_own_line else text + self._newline + outer)
        if members:
            self._replace(end, end, b",")

    def _formatted(self, value: object, indent: bytes) -> bytes:
        return _encoded(value, self._indent_step().decode()).replace(b"\n", self._newline + indent)

    def _indent_step(self) -> bytes:
        found = re.search(rb'\n([ \t]+)"', self.raw)
        return found[1] if found else _USUAL_INDENT

    def _indent_at(self, offset: int) -> bytes:
        line = self.raw[self.raw.rfind(b"\n", 0, offset) + 1 : offset]
        return line[: len(line) - len(line.lstrip(b" \t"))]

    def _masked(self) -> bytes:
        """Plain JSON with the same offsets: spaces stand in place of the comments and the byte order mark."""
        return _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(rb"[^\n]", b" ", found[0]), self.raw)

    def _replace(self, start: int, end: int, text: bytes) -> None:
        self.raw = self.raw[:start] + text + self.raw[end:]


def edit_settings(
    path: str, edit: Callable[[SettingsText], None], allows_comments: bool, dry_run: bool = False
) -> store.Written | None:
    """Apply `edit` to the file, which may be missing, and keep a backup. Returns None if `edit` changed nothing.

    `edit` is called again if another process writes to the file in between. Raises `DoctorError` if nothing was
    written, as for a file that does not parse.
    """

    def change(old: bytes | None) -> bytes:
        text = SettingsText(old or b"", allows_comments)
        unedited = text.raw
        edit(text)
        text.values()  # Never write what does not parse.
        return text.raw if text.raw != unedited else (old or b"")

    try:
        if not dry_run:
            return store.update(path, change)
        old = b""
        if os.path.exists(path):
            with open_source(path) as source:
                old = source.read(0, source.size)
        return None if change(old) == old else store.Written(None, [])
    except (OSError, DoctorError) as error:
        raise DoctorError(f"{path} was not changed: {reason(error)}") from error


def _encoded(value: object, indent: str | None) -> bytes:
    return json.dumps(value, indent=indent, ensure_ascii=False).encode(errors="backslashreplace")
