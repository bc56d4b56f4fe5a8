"""The filter behind `--fit`: the units in which turns are given up, the marks at the cuts, and the cuts in messages."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from ..core.blocks import Block
from ..core.entry import ERROR, PROMPT, REPLY, RESULT, SUMMARY
from ..core.tally import Tally
from ..words import count
from .budget import MARK_TOKENS, Budget, Piece, PieceKind, WeighedTurn, decide_cuts
from .model import Message, Place, Turn, block_text
from .order import turns_of
from .size import BYTES_PER_TOKEN, size_in_bytes, text_tokens

MEDIA = "images and other media"
OUTPUTS = "tool outputs"
OLDEST_TURNS = "oldest turns"
LONG_TEXTS = "middle parts of long texts"

Turns = Iterable[Iterable[Message]]


def separable_turns(places: Sequence[Place]) -> list[Turn]:
    """The turns, with each summary and each unanswered prompt apart, such as the prompts that a compaction keeps."""
    turns: list[Turn] = []
    for turn in turns_of(places):
        turns.append([])
        is_opened = is_answered = False
        for place in turn:
            if place.row.kind in (PROMPT, SUMMARY) and not is_answered:
                if is_opened:
                    turns.append([])
                is_opened = True
            is_answered = is_answered or place.row.kind in (REPLY, RESULT, ERROR)
            turns[-1].append(place)
    return turns


def turns_mark(number: int) -> str:
    """It goes at the end of the first prompt that stays, because clients classify and list a prompt by its start."""
    return f"\n\n[{count(number, 'turn')} before this one {'was' if number == 1 else 'were'} left out to save space.]"


def cut_text(block: Block, piece: Piece, tally: Tally) -> str:
    """The text that takes the place of a block that is cut."""
    if piece.kind == "media":
        tally.add(MEDIA, piece.size)
        return "[An image or a file was left out here to save space.]"
    if piece.kind == "output":
        tally.add(OUTPUTS, piece.size)
        return f"[Tool output of about {piece.tokens:,} tokens was left out here.]"
    return without_middle(block.text, piece.allowed, tally)


def without_middle(text: str, tokens: int, tally: Tally) -> str:
    """The beginning and the end of a longer text, with a mark between them, in at most that many tokens."""
    data, half = text.encode(errors="replace"), (tokens - MARK_TOKENS) * BYTES_PER_TOKEN // 2
    gone = len(data) - 2 * half
    tally.add(LONG_TEXTS, gone)
    head, tail = (part.decode(errors="ignore") for part in (data[:half], data[half + gone :]))
    return f"{head}\n[About {gone // BYTES_PER_TOKEN:,} tokens were left out here.]\n{tail}"


def fitted(read: Callable[[], Turns], budget: Budget, tally: Tally, overhead: int = 0) -> Iterator[Message]:
    """The messages, as text, within the budget. `read` is called twice, so that no text needs to be held.

    `overhead` is the number of tokens that the output format adds to each block. A budget that is too small raises
    `DoctorError` at once, before any message is asked for.
    """
    turns = [_weighed(messages, overhead) for messages in read()]
    decide_cuts(turns, budget)
    return _cut_turns(read(), turns, tally)


def _weighed(messages: Iterable[Message], overhead: int) -> WeighedTurn:
    turn = WeighedTurn()
    for message in messages:
        turn.is_answered |= message.role == "assistant"
        turn.is_summary |= message.role == "summary"
        for block in message.blocks:
            # Media is only a name by now, so nothing is gained by cutting it.
            kind: PieceKind = "output" if block.kind == "result" else "fixed" if block.kind == "media" else "text"
            text = block_text(block) if kind == "fixed" else block.text
            label = overhead + (text_tokens(block.name) if block.kind == "call" else 0)
            turn.pieces += [Piece(kind, text_tokens(text), size_in_bytes(text)), Piece("fixed", label)]
    return turn


def _cut_turns(turns: Turns, weighed: Sequence[WeighedTurn], tally: Tally) -> Iterator[Message]:
    last_dropped = max((at for at, turn in enumerate(weighed) if turn.is_dropped), default=-1)
    unmarked = sum(turn.is_dropped and bool(turn.pieces) for turn in weighed)
    for at, (messages, turn) in enumerate(zip(turns, weighed, strict=True)):
        if turn.is_dropped:
            if turn.pieces:
                tally.add(OLDEST_TURNS, sum(piece.size for piece in turn.pieces))
            continue
        pieces = iter(turn.pieces[::2])  # every second piece is a block's label
        for message in messages:
            blocks = [_cut_block(block, next(pieces), tally) for block in message.blocks]
            if unmarked and at > last_dropped and blocks and message.role != "system":
                blocks[-1] = blocks[-1]._replace(text=blocks[-1].text + turns_mark(unmarked))
                unmarked = 0
            yield message._replace(blocks=blocks)


def _cut_block(block: Block, piece: Piece, tally: Tally) -> Block:
    return block._replace(text=cut_text(block, piece, tally)) if piece.is_cut else block
