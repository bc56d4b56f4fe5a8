"""Find pieces of rows in a request. Each part of the request stands for one piece at most.

A prompt such as "continue" may occur many times, so the two sequences are first aligned as by a diff. A piece that is
left over is then sought in a changed form: first between its neighbours in the request, and then anywhere.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import SequenceMatcher

from .pieces import Piece

_DISTINCTIVE = 40  # A text of this many characters does not turn up in the middle of another by chance.
_SAMPLE = 60  # Clients cut long results short, so only this many characters at either end are compared.
# What a client says in place of a result that it has loaded, but leaves out to save tokens.
_SET_ASIDE = re.compile("cleared|masked|truncated|omitted|persistedoutput|toolarge", re.IGNORECASE)
_TAKEN = "\n\0\n"


class Request:
    """The pieces of a request that no row has accounted for yet."""

    def __init__(self, pieces: Iterable[Piece], known_calls: Collection[str]) -> None:
        self._free = dict(enumerate(pieces))
        self._known_calls = known_calls  # Any other id in the request is one that the client has rewritten.

    @property
    def rest(self) -> Iterable[Piece]:
        return self._free.values()

    def take(self, wanted: Sequence[Piece], is_expected: bool) -> set[int]:
        """The indexes of the wanted pieces that the request holds. What they match is no longer free.

        The client's own text may quote a short prompt. So unless the pieces are expected, such a prompt inside other
        text counts only if its neighbours in the request match too.
        """
        found: set[int] = set()
        gaps = []
        places = list(self._free)
        for is_equal, indexes, offered in _aligned(wanted, list(self.rest)):
            if is_equal:
                pairs = zip(indexes, offered, strict=True)
                found.update(index for index, at in pairs if self._take_at(wanted[index], places[at]))
            else:
                gaps.append((indexes, [places[at] for at in offered]))
        # Damage mostly costs the earlier part of a conversation, so the later of two equal pieces is served first.
        for indexes, nearby in gaps if found or is_expected else ():
            found.update(index for index in reversed(indexes) if self._take_among(wanted[index], nearby, True))
        places = list(self._free)
        remaining = [index for index in reversed(range(len(wanted))) if index not in found]
        return found | {index for index in remaining if self._take_among(wanted[index], places, is_expected)}

    def _take_among(self, wanted: Piece, places: list[int], is_likely: bool) -> bool:
        return any(self._take_at(wanted, place, is_likely) for place in reversed(places))

    def _take_at(self, wanted: Piece, place: int, is_likely: bool = True) -> bool:
        sent = self._free.get(place)
        if not sent or sent.kind != wanted.kind or wanted.side not in ("", sent.side):
            return False
        if wanted.kind == "text" and wanted.text != sent.text:
            parts = (part for part in (wanted.text, wanted.typed) if is_likely or len(part) >= _DISTINCTIVE)
            rest = next(filter(None, (_without(part, sent.text) for part in parts)), "")
            if rest:
                self._free[place] = sent._replace(text=rest)
            return bool(rest)
        if wanted.kind in ("call", "result") and not self._is_same_use_of_a_tool(wanted, sent):
            return False
        del self._free[place]
        return True

    def _is_same_use_of_a_tool(self, wanted: Piece, sent: Piece) -> bool:
        if wanted.call and wanted.call == sent.call:
            # A client makes up a result for a call that has none, so the id of a result proves nothing by itself.
            return wanted.kind == "call" or _shares_an_end(wanted.text, sent.text) or bool(_SET_ASIDE.search(sent.text))
        if sent.call and sent.call in self._known_calls:
            return False
        return wanted.text == sent.text if wanted.kind == "call" else _shares_an_end(wanted.text, sent.text)


def _aligned(wanted: Sequence[Piece], sent: Sequence[Piece]) -> Iterator[tuple[bool, range, range]]:
    """Stretches of the two sequences that correspond, and whether they are equal. Ties go to the later pieces."""
    ours, theirs = [piece.key for piece in reversed(wanted)], [piece.key for piece in reversed(sent)]
    for tag, start, end, sent_start, sent_end in SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes():
        indexes = range(len(ours) - end, len(ours) - start)
        yield tag == "equal", indexes, range(len(theirs) - sent_end, len(theirs) - sent_start)


def _without(part: str, whole: str) -> str:
    """The whole with the part taken out; empty if the client has not wrapped the part into it.

    A short part must fill its lines, apart from a tag, a label in brackets or a list's bullet.
    """
    at = whole.find(part) if part else -1
    while at >= 0:
        before, after = whole[max(0, at - 3) : at], whole[at + len(part) : at + len(part) + 2]
        begins_line = not at or before.endswith(("\n", ">", "] ", "\n- "))
        if len(part) >= _DISTINCTIVE or (begins_line and (not after or after.startswith(("\n", "</")))):
            return whole[:at] + _TAKEN + whole[at + len(part) :]
        at = whole.find(part, at + 1)
    return ""


def _shares_an_end(stored: str, sent: str) -> bool:
    """Whether a result was sent, perhaps shortened, wrapped, or without the field's name under which it is stored."""
    is_unwrapped = bool(sent) and sent[:_SAMPLE] in stored[: _SAMPLE + 10] and len(sent) + 10 >= len(stored)
    return stored[:_SAMPLE] in sent or stored[-_SAMPLE:] in sent or is_unwrapped
