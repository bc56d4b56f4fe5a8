"""Decide what a conversation gives up to fit a budget: media, then old tool output, then the oldest turns.

An agent can work for hours on one prompt, so a turn may be larger than any budget. Such a turn gives up its oldest
steps, a step being a reply with the results of its calls.

This is arithmetic on the sizes of blocks. No text is read or changed here.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Literal, NamedTuple

from ..errors import DoctorError

MARK_TOKENS = 16  # the most that the mark for one cut takes
TURNS_MARK_TOKENS = 24  # the most that the mark for the oldest turns and steps takes
MEDIA_BYTES = 16_000_000  # pictures take few tokens, but the strictest API refuses a request of 20 MB

_SHORTEST_TEXT = 3 * MARK_TOKENS

# An "extra" is something that the client added, which can go without a mark. A "fixed" piece goes only with its turn.
PieceKind = Literal["media", "output", "arguments", "extra", "text", "fixed"]


@dataclass(slots=True)
class Piece:
    """The size of one block."""

    kind: PieceKind
    tokens: int
    size: int = 0  # in bytes
    step: int = 0  # the step of its turn, counted from 1; 0 for the prompt or the summary that opens the turn
    shortened: int = 0  # for arguments, the tokens that are left when they are cut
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
    dropped_steps: int = 0  # how many of its first steps go

    def keeps(self, step: int) -> bool:
        return not self.is_dropped and not 0 < step <= self.dropped_steps

    @property
    def kept_pieces(self) -> list[Piece]:
        return [piece for piece in self.pieces if self.keeps(piece.step)]

    @property
    def cost(self) -> int:
        return sum(piece.allowed for piece in self.kept_pieces)


class Budget(NamedTuple):
    tokens: int
    rate: float = 1.0  # real tokens for each estimated one
    reserved: int = 0  # estimated tokens that the output takes beside its blocks

    @property
    def room(self) -> int:
        """In estimated tokens."""
        return int(self.tokens / self.rate) - self.reserved


def decide_cuts(turns: Sequence[WeighedTurn], budget: Budget) -> None:
    """Set what goes of the turns, and `allowed` of the pieces. Raises `DoctorError` if nothing can fit."""
    if not turns or _fits(turns, budget.room):
        return
    has_parts = len(turns) > 1 or any(piece.step > 1 for piece in turns[0].pieces)
    room = budget.room - (TURNS_MARK_TOKENS if has_parts else 0)
    first_whole = _first_whole_turn(turns, room)
    for piece in _pieces(turns[:first_whole]):
        piece.allowed = min(piece.tokens, _least(piece, room))
    if _cost(turns) <= budget.room:
        room = budget.room  # no turn goes, so no mark for turns is needed
    else:
        _drop_oldest(turns, min(first_whole, len(turns) - 1), room)
        if (excess := _cost(turns) - room) > 0:
            _trim(turns[-1], turns[-1].cost - excess)
    if (excess := _cost(turns) - room) > 0:
        needed = ceil((budget.room + budget.reserved + excess) * budget.rate)
        raise DoctorError(f"--fit {budget.tokens} is too small: even when cut, the last turn takes {needed:,} tokens")
    is_all_kept = not any(turn.is_dropped or turn.dropped_steps for turn in turns)
    _give_back(_pieces(turns), room - _cost(turns), with_media=is_all_kept)


def _pieces(turns: Iterable[WeighedTurn]) -> list[Piece]:
    return [piece for turn in turns for piece in turn.kept_pieces]


def _cost(turns: Iterable[WeighedTurn]) -> int:
    return sum(turn.cost for turn in turns)


def _media_bytes(pieces: Iterable[Piece]) -> int:
    return sum(piece.size for piece in pieces if piece.kind == "media" and not piece.is_cut)


def _fits(turns: Sequence[WeighedTurn], room: int) -> bool:
    return _cost(turns) <= room and _media_bytes(_pieces(turns)) <= MEDIA_BYTES


def _last_answered(turns: Sequence[WeighedTurn]) -> int:
    return next((at for at in reversed(range(len(turns))) if turns[at].is_answered), len(turns) - 1)


def _first_whole_turn(turns: Sequence[WeighedTurn], room: int) -> int:
    """The last answered turn and all after it stay whole if they fit. Otherwise the last turn does, if that fits."""
    return next((at for at in (_last_answered(turns), len(turns) - 1) if _fits(turns[at:], room)), len(turns))


def _least(piece: Piece, room: int) -> int:
    """How small the piece gets before any turn is given up."""
    if piece.kind == "text" and piece.tokens > room:  # it can never fit, and must not take the earlier turns with it
        return max(room // 4, _SHORTEST_TEXT)
    least = {"media": MARK_TOKENS, "output": MARK_TOKENS, "arguments": piece.shortened, "extra": 0}
    return least.get(piece.kind, piece.tokens)


def _drop_oldest(turns: Sequence[WeighedTurn], stop: int, room: int) -> None:
    """Drop turns before `stop` until the rest fit.

    A summary stands for many turns, so it stays if it takes at most half of the room that the last turns leave. A turn
    is trimmed and not dropped if it is the last one with an answer, or if half of the room would otherwise be unused.
    """
    for_summaries = (room - _cost(turns[stop:])) // 2
    excess, last_answered = _cost(turns) - room, _last_answered(turns)
    for at, turn in enumerate(turns[:stop]):
        if excess <= 0:
            return
        cost = turn.cost
        if (at == last_answered or cost - excess >= room // 2) and _trim(turn, cost - excess):
            return
        if turn.is_summary and _drop_steps(turn, for_summaries):
            for_summaries -= turn.cost
        else:
            turn.is_dropped = True
        excess -= cost - turn.cost


def _trim(turn: WeighedTurn, room: int) -> bool:
    """Give up the turn's oldest steps, and then the middle of its texts. Returns whether it fits then."""
    if not _drop_steps(turn, room):
        _shorten_texts(turn.kept_pieces, room)
    return turn.cost <= room


def _drop_steps(turn: WeighedTurn, room: int) -> bool:
    """Drop the oldest steps, but never the last one, until the turn fits. Returns whether it does."""
    costs = Counter[int]()
    for piece in turn.kept_pieces:
        costs[piece.step] += piece.allowed
    excess, last = costs.total() - room, max(costs, default=0)
    while excess > 0 and turn.dropped_steps + 1 < last:
        turn.dropped_steps += 1
        excess -= costs[turn.dropped_steps]
    return excess <= 0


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
        if piece.kind in ("output", "arguments", "extra") and piece.tokens - piece.allowed <= spare:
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
