"""The pieces by which a row is recognised in a request, in a form that survives what clients do to them."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from ..conversation.records import attributed
from ..core.blocks import Block, BlockKind
from ..core.entry import SUMMARY, Entry
from ..core.session import Session

# Clients replace or drop half characters and bytes that are not UTF-8.
_UNSTABLE = re.compile("[\ud800-\udfff\ufffd\0]")
_NOT_A_WORD = re.compile(r"\\[nrt]|\W")


class Piece(NamedTuple):
    """A block of a row or of a request. Thinking is left out, since clients drop it when the model changes."""

    kind: BlockKind
    side: str  # "user" or "assistant", as in a request; empty in a summary, which may hold both
    text: str  # of a call or a result, only its letters and digits, since clients serialise those anew
    call: str = ""
    typed: str = ""  # the part of the text that the user typed, if the client has added to it
    is_decisive: bool = False  # whether its row counts as loaded only if this piece was sent

    @property
    def key(self) -> Hashable:
        """Equal for a piece and its unchanged counterpart in a request."""
        return (self.kind, self.call) if self.call else (self.kind, self.side or "user", self.text)


def pieces_in(blocks: Iterable[Block]) -> list[Piece]:
    return [piece for piece in map(_piece, blocks) if piece]


def pieces_of(session: Session, row: Entry) -> list[Piece]:
    """The row's pieces. Its text decides whether it was loaded; failing that its calls, its results or its media."""
    record = session.record(row)
    blocks = session.agent.blocks(record)
    if row.kind == SUMMARY:
        pieces = [piece._replace(side="") if piece.kind == "text" else piece for piece in pieces_in(blocks)]
        longest = max(pieces, key=lambda piece: (piece.kind == "text", len(piece.text)), default=None)
        return [piece._replace(is_decisive=piece is longest) for piece in pieces]
    speech = {block.path: block.text for block in attributed(session.agent, record, blocks) if block.is_speech}
    has_call = any(block.kind == "call" for block in blocks)
    pieces = []
    for block in blocks:
        # Some formats repeat a result beside its call, although the result has a row of its own.
        if (piece := _piece(block)) and not (has_call and block.role == "tool"):
            typed = _normalised(speech.get(block.path, "")) if block.kind == "text" else ""
            pieces.append(piece._replace(typed=typed if typed in piece.text else "", is_decisive=bool(typed)))
    if any(piece.is_decisive for piece in pieces):
        return pieces
    kinds = {piece.kind for piece in pieces}
    best = next((kind for kind in ("call", "result", "text", "media") if kind in kinds), None)
    first = next((piece for piece in pieces if piece.kind == best), None)
    return [piece._replace(is_decisive=piece is first) for piece in pieces]


def _piece(block: Block) -> Piece | None:
    side = "assistant" if block.role == "assistant" else "user"
    if block.kind == "text":
        return Piece("text", side, text) if (text := _normalised(block.text)) else None
    if block.kind == "media":  # Clients scale images, so only their places are compared. In a result, that is the call.
        return Piece("result", side, "", block.call) if block.call else Piece("media", side, "")
    if block.kind == "thinking":
        return None
    return Piece(block.kind, side, _NOT_A_WORD.sub("", block.text), block.call)


def _normalised(text: str) -> str:
    """The text without blank lines, and with single spaces between the words of a line."""
    lines = (" ".join(line.split()) for line in _UNSTABLE.sub("", text).splitlines())
    return "\n".join(filter(None, lines))
