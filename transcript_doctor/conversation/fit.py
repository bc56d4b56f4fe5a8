"""The filter behind `--fit`. It divides a conversation into turns and steps, and makes and marks the cuts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from ..core.blocks import Block
from ..core.entry import ERROR, PROMPT, REPLY, RESULT, SUMMARY, Entry
from ..core.tally import Tally
from ..words import count
from .arguments import with_short_strings
from .budget import MARK_TOKENS, Budget, Piece, PieceKind, WeighedTurn, decide_cuts
from .model import Message, Place, Turn, block_text
from .order import turns_of
from .size import BYTES_PER_TOKEN, block_tokens, size_in_bytes, text_tokens

MEDIA = "images and other media"
OUTPUTS = "tool outputs"
LONG_ARGUMENTS = "ends of long tool arguments"
OLDEST_TURNS = "oldest turns"
OLDEST_STEPS = "oldest steps of long turns"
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


def number_steps(rows: Sequence[Entry | None], pieces: Sequence[list[Piece]]) -> list[int]:
    """Give each row of a turn and its pieces their step, which is 0 before the first reply. Returns the rows' steps.

    A step begins at a reply that follows a result, unless an earlier call still awaits its result. Some formats keep
    the results in the reply's own row.
    """
    answered_at = {call: at for at, row in enumerate(rows) if row and row.kind == RESULT for call in row.tools}
    called_at = {call: at for at, row in enumerate(rows) if row and row.kind == REPLY for call in row.tools}
    steps, step, may_begin, last_result = [], 0, True, -1
    for at, (row, of_row) in enumerate(zip(rows, pieces, strict=True)):
        if row and row.kind == REPLY:
            step += may_begin and at > last_result and not (at and row == rows[at - 1])
            awaited = (answered_at.get(call, -1) for call in row.tools if called_at[call] == at)
            may_begin, last_result = False, max([last_result, *awaited])
        if (row and row.kind == RESULT) or any(piece.kind == "output" for piece in of_row):
            may_begin = True
        for piece in of_row:
            piece.step = step
        steps.append(step)
    return steps


def turns_mark(turns: int, steps: int) -> str:
    """The note on dropped turns. It ends the first remaining prompt, because clients judge a prompt by its start."""
    parts = [f"{count(turns, 'turn')} before this one"] if turns else []
    parts += [f"{count(steps, 'step')} of a long turn"] if steps else []
    return f"\n\n[{' and '.join(parts)} {'was' if turns + steps == 1 else 'were'} left out to save space.]"


def arguments_piece(call: Block) -> Piece:
    shortened = call._replace(text=with_short_strings(call.text))
    return Piece("arguments", block_tokens(call), size_in_bytes(call.text), shortened=block_tokens(shortened))


def cut_text(block: Block, piece: Piece, tally: Tally) -> str:
    """The text that takes the place of a block that is cut."""
    if piece.kind == "media":
        tally.add(MEDIA, piece.size)
        return "[An image or a file was left out here to save space.]"
    if piece.kind == "output":
        tally.add(OUTPUTS, piece.size)
        return f"[Tool output of about {piece.tokens:,} tokens was left out here.]"
    if piece.kind == "arguments":
        text: str = with_short_strings(block.text)
        tally.add(LONG_ARGUMENTS, piece.size - size_in_bytes(text))
        return text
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
    turn, rows, pieces = WeighedTurn(), [], []
    for message in messages:
        turn.is_answered |= message.role == "assistant"
        turn.is_summary |= message.role == "summary"
        rows.append(message.row)
        pieces.append([piece for block in message.blocks for piece in (_piece_for(block), Piece("fixed", overhead))])
    number_steps(rows, pieces)
    turn.pieces = [piece for of_message in pieces for piece in of_message]
    return turn


def _piece_for(block: Block) -> Piece:
    if block.kind == "call":
        return arguments_piece(block)
    # Media is only a name by now, so nothing is gained by cutting it.
    kind: PieceKind = "output" if block.kind == "result" else "fixed" if block.kind == "media" else "text"
    text = block_text(block)
    return Piece(kind, text_tokens(text), size_in_bytes(text))


def count_dropped_steps(turn: WeighedTurn, tally: Tally) -> None:
    sizes = Counter[int]()
    for piece in turn.pieces:
        sizes[piece.step] += piece.size
    for step in range(1, turn.dropped_steps + 1):
        tally.add(OLDEST_STEPS, sizes[step])


def _cut_turns(turns: Turns, weighed: Sequence[WeighedTurn], tally: Tally) -> Iterator[Message]:
    last_dropped = max((at for at, turn in enumerate(weighed) if turn.is_dropped), default=-1)
    dropped_turns = sum(turn.is_dropped and bool(turn.pieces) for turn in weighed)
    dropped_steps = sum(turn.dropped_steps for turn in weighed if not turn.is_dropped)
    mark = turns_mark(dropped_turns, dropped_steps) if dropped_turns or dropped_steps else ""
    for at, (messages, turn) in enumerate(zip(turns, weighed, strict=True)):
        if turn.is_dropped:
            if turn.pieces:
                tally.add(OLDEST_TURNS, sum(piece.size for piece in turn.pieces))
            continue
        count_dropped_steps(turn, tally)
        pieces = iter(turn.pieces[::2])  # every second piece is a block's label
        for message in messages:
            pairs = [(block, next(pieces)) for block in message.blocks]
            if pairs and not turn.keeps(pairs[0][1].step):
                continue
            blocks = [_cut_block(block, piece, tally) for block, piece in pairs]
            if mark and at > last_dropped and blocks and message.role != "system":
                blocks[-1], mark = blocks[-1]._replace(text=blocks[-1].text + mark), ""
            yield message._replace(blocks=blocks)


def _cut_block(block: Block, piece: Piece, tally: Tally) -> Block:
    return block._replace(text=cut_text(block, piece, tally)) if piece.is_cut else block
