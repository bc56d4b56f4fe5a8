"""Decide what a conversation gives up to fit a budget: media, then old tool output, then the oldest turns.

This is arithmetic on the sizes of blocks. No text is read or changed here.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Literal, NamedTuple

from ..errors import DoctorError

MARK_TOKENS = 16  # the most that the mark for one cut takes
TURNS_MARK_TOKENS = 24  # the most that the mark for the oldest turns takes
MEDIA_BYTES = 16_000_000  # pictures take few tokens, but the strictest API refuses a request of 20 MB

_SHORTEST_TEXT = 3 * MARK_TOKENS

# An "extra" is something that the client added, which can go without a mark. A "fixed" piece goes only with its turn.
PieceKind = Literal["media", "output", "extra", "text", "fixed"]


@dataclass(slots=True)
class Piece:
    """The size of one block."""

    kind: PieceKind
    tokens: int
    size: int = 0  # in bytes
    allowed: int = field(init=False)  # the tokens that it may take in the result

    def __post_init__(self) -> None:
        self.allowed = self.tokens

    @property
    def is_cut(self) -> bool:
        return self.allowed < self.tokens


@dataclass(slots=True)
class WeighedTurn:
    pieces: list[Piece] = field(default_factory=list)
    is_answered: bool = False
    is_summary: bool = False
    is_dropped: bool = False

    @property
    def cost(self) -> int:
        return sum(piece.allowed for piece in self.pieces)


class Budget(NamedTuple):
    tokens: int
    rate: float = 1.0  # real tokens for each estimated one
    reserved: int = 0  # estimated tokens that the output takes beside its blocks

    @property
    def room(self) -> int:
        """In estimated tokens."""
        return int(self.tokens / self.rate) - self.reserved


def decide_cuts(turns: Sequence[WeighedTurn], budget: Budget) -> None:
    """Set `is_dropped` of the turns and `allowed` of the pieces. Raises `DoctorError` if nothing can fit."""
    if not turns or _fits(turns, budget.room):
        return
    room = budget.room - (TURNS_MARK_TOKENS if len(turns) > 1 else 0)
    first_whole = _first_whole_turn(turns, room)
    for piece in _pieces(turns[:first_whole]):
        piece.allowed = min(piece.tokens, _least(piece, room))
    if _cost(turns) <= budget.room:
        room = budget.room  # no turn goes, so no mark for turns is needed
    else:
        _drop_oldest(turns, min(first_whole, len(turns) - 1), room)
    kept = [turn for turn in turns if not turn.is_dropped]
    _shorten_texts(_pieces(kept), room)
    if (excess := _cost(kept) - room) > 0:
        needed = ceil((budget.room + budget.reserved + excess) * budget.rate)
        raise DoctorError(f"--fit {budget.tokens} is too small: even when cut, the last turn takes {needed:,} tokens")
    _give_back(_pieces(kept), room - _cost(kept), with_media=len(kept) == len(turns))


def _pieces(turns: Iterable[WeighedTurn]) -> list[Piece]:
    return [piece for turn in turns for piece in turn.pieces]


def _cost(turns: Iterable[WeighedTurn]) -> int:
    return sum(turn.cost for turn in turns)


def _media_bytes(pieces: Iterable[Piece]) -> int:
    return sum(piece.size for piece in pieces if piece.kind == "media" and not piece.is_cut)


def _fits(turns: Sequence[WeighedTurn], room: int) -> bool:
    return _cost(turns) <= room and _media_bytes(_pieces(turns)) <= MEDIA_BYTES


def _first_whole_turn(turns: Sequence[WeighedTurn], room: int) -> int:
    """The last answered turn and all after it stay whole if they fit. Otherwise the last turn does, if that fits."""
    last = len(turns) - 1
    answered = next((at for at in range(last, -1, -1) if turns[at].is_answered), last)
    return next((at for at in (answered, last) if _fits(turns[at:], room)), len(turns))


def _least(piece: Piece, room: int) -> int:
    """How small the piece gets before any turn is given up."""
    if piece.kind == "text" and piece.tokens > room:  # it can never fit, and must not take the earlier turns with it
        return max(room // 4, _SHORTEST_TEXT)
    return {"media": MARK_TOKENS, "output": MARK_TOKENS, "extra": 0}.get(piece.kind, piece.tokens)


def _drop_oldest(turns: Sequence[WeighedTurn], stop: int, room: int) -> None:
    """A summary stands for many turns, so it stays if it takes at most half of the room that the last turns leave."""
    for_summaries = (room - _cost(turns[stop:])) // 2
    excess = _cost(turns) - room
    for turn in turns[:stop]:
        if excess <= 0:
            return
        if turn.is_summary and turn.cost <= for_summaries:
            for_summaries -= turn.cost
        else:
            turn.is_dropped, excess = True, excess - turn.cost


def _shorten_texts(pieces: Sequence[Piece], room: int) -> None:
    """Cut the longest texts to one length, which is the greatest that fits."""

    def cost(limit: int) -> int:
        return sum(min(piece.allowed, limit) if piece.kind == "text" else piece.allowed for piece in pieces)

    if sum(piece.allowed for piece in pieces) > room:
        limit = max(_SHORTEST_TEXT, bisect_right(range(max(room, 0) + 1), room, key=cost) - 1)
        for piece in pieces:
            if piece.kind == "text":
                piece.allowed = min(piece.allowed, limit)


def _give_back(pieces: Sequence[Piece], spare: int, with_media: bool) -> None:
    """Undo the cuts that there is room for, the newest first. Media comes back only if all else is whole."""
    cut = [piece for piece in reversed(pieces) if piece.is_cut]
    for piece in cut:
        if piece.kind in ("output", "extra") and piece.tokens - piece.allowed <= spare:
            spare, piece.allowed = spare - (piece.tokens - piece.allowed), piece.tokens
    for piece in cut:
        if piece.kind == "text":
            more = min(spare, piece.tokens - piece.allowed)
            spare, piece.allowed = spare - more, piece.allowed + more
    if with_media and not any(piece.is_cut and piece.kind != "media" for piece in cut):
        spare_bytes = MEDIA_BYTES - _media_bytes(pieces)
        for piece in cut:
            if piece.is_cut and piece.tokens - piece.allowed <= spare and piece.size <= spare_bytes:
                spare, spare_bytes = spare - (piece.tokens - piece.allowed), spare_bytes - piece.size
                piece.allowed = piece.tokens
