"""`rescue --fit` on the agent's own rows. Marks are spliced in for what is cut, and the result is read again."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from ..adapter.rescue import Draft, as_line
from ..adapter.shrinking import ShrinksRecords, put
from ..conversation.arguments import with_short_strings
from ..conversation.budget import Budget, Piece, PieceKind, WeighedTurn, decide_cuts
from ..conversation.fit import (
    OLDEST_TURNS,
    arguments_piece,
    count_dropped_steps,
    cut_text,
    number_steps,
    separable_turns,
    turns_mark,
)
from ..conversation.model import Place
from ..conversation.size import attachment_tokens, block_tokens, media_bytes, sent_blocks, size_in_bytes, token_rate
from ..core.blocks import Block
from ..core.entry import ATTACHMENT, BOUNDARY, ERROR, PROMPT, REPLY, SUMMARY, Entry
from ..core.session import Session
from ..errors import DoctorError
from ..storage.source import Splice, SplicedSource
from ..values import Record, value_at

_SMALL_ATTACHMENT = 500  # tokens; smaller ones record the client's state, and stay with their turn
_KINDS: dict[str, PieceKind] = {"media": "media", "result": "output", "text": "text"}


class _Row(NamedTuple):
    entry: Entry
    step: int
    pieces: list[Piece]  # one for each block, or a single one for an attachment without blocks


def sent_places(chain: list[Entry], rows: list[Entry]) -> list[Place]:
    """The rows, with each attachment of the chain after the row that it follows there."""
    is_sent, anchor = set(rows), None
    following: dict[Entry | None, list[Entry]] = {}
    for row in chain:
        if row in is_sent:
            anchor = row
        elif row.kind == ATTACHMENT:
            following.setdefault(anchor, []).append(row)
    merged = [*following.get(None, ()), *(each for row in rows for each in (row, *following.get(row, ())))]
    return [Place(row) for row in merged]


def shrunk(draft: Draft[Any], tokens: int) -> Draft[Any]:
    """The draft within the budget. What goes is counted in the draft's tally."""
    session, agent = draft.session, draft.session.agent
    if not isinstance(agent, ShrinksRecords):
        raise DoctorError(f"a session of {agent.name} can be made to fit only with --text-only")
    places = sent_places(draft.chain, draft.rows)
    turns = [_rows_of(agent, session, [place.row for place in turn]) for turn in separable_turns(places)]
    weighed = list(map(_as_turn, turns))
    try:
        decide_cuts(weighed, Budget(tokens, token_rate(session, [place.row for place in places])))
    except DoctorError as error:
        raise DoctorError(f"{error}; with --text-only it takes less") from None

    kept: list[_Row] = []
    dropped: set[Entry] = set()
    for rows, turn in zip(turns, weighed, strict=True):
        kept += [row for row in rows if turn.keeps(row.step)]
        dropped.update(row.entry for row in rows if not turn.keeps(row.step))
        if turn.is_dropped:
            draft.tally.add(OLDEST_TURNS, sum(row.entry.size for row in rows))
        else:
            count_dropped_steps(turn, draft.tally)
    extras = {row.entry for row in kept if any(piece.kind == "extra" and piece.is_cut for piece in row.pieces)}
    for extra in extras:
        draft.tally.add("attachments that the client added", extra.size)
    omitted = _with_bookkeeping(draft.chain, dropped, kept) | extras
    steps = sum(turn.dropped_steps for turn in weighed if not turn.is_dropped)
    mark = turns_mark(sum(turn.is_dropped for turn in weighed), steps) if dropped else ""
    editor = _RowEditor(agent, draft, [row for row in kept if row.entry not in extras], mark)
    return _read_again(draft, sorted(editor.splices()), omitted, editor.shortened)


def _with_bookkeeping(chain: list[Entry], dropped: set[Entry], kept: list[_Row]) -> set[Entry]:
    """The rows of the dropped turns and steps, and the bookkeeping that follows each on the chain."""
    stays, omitted, is_dropped = {row.entry for row in kept}, set(dropped), False
    for row in chain:
        is_dropped = row in dropped or (is_dropped and row not in stays and row.kind != BOUNDARY)
        if is_dropped:
            omitted.add(row)
    return omitted


def _rows_of(agent: ShrinksRecords, session: Session, turn: list[Entry]) -> list[_Row]:
    pieces = [_pieces_of(agent, session, row) for row in turn]
    return list(map(_Row, turn, number_steps(turn, pieces), pieces))


def _pieces_of(agent: ShrinksRecords, session: Session, row: Entry) -> list[Piece]:
    if row.kind == ERROR:
        return []
    if not (blocks := sent_blocks(session, row)):
        tokens = attachment_tokens(row) if row.kind == ATTACHMENT else 0
        return [Piece("extra" if tokens > _SMALL_ATTACHMENT else "fixed", tokens)]
    record, size_of_media, pieces = session.record(row), media_bytes(row, blocks), []
    for block in blocks:
        if block.kind == "call" and agent.arguments_path(record, block):
            pieces.append(arguments_piece(block))
            continue
        kind = _KINDS.get(block.kind, "fixed")
        if kind != "fixed" and ((kind == "text" and row.kind == ATTACHMENT) or not agent.is_replaceable(record, block)):
            kind = "fixed"
        size = size_of_media if block.kind == "media" else size_in_bytes(block.text)
        pieces.append(Piece(kind, block_tokens(block, size_of_media), size))
    return pieces


def _as_turn(rows: list[_Row]) -> WeighedTurn:
    kinds = {row.entry.kind for row in rows}
    return WeighedTurn([piece for row in rows for piece in row.pieces], REPLY in kinds, SUMMARY in kinds)


class _RowEditor:
    """Makes the new bytes of the rows that stay."""

    def __init__(self, agent: ShrinksRecords, draft: Draft[Any], kept: list[_Row], mark_for_dropped: str) -> None:
        self.agent, self.session, self.tally = agent, draft.session, draft.tally
        self.kept, self.mark_for_dropped = kept, mark_for_dropped
        self.shortened: set[Entry] = set()
        self.marks = {row.entry: dict(self._marks(row)) for row in kept if any(each.is_cut for each in row.pieces)}
        # A format may store a result twice. The copy that is not sent gets the same mark.
        cut = (pair for marks in self.marks.values() for pair in marks.items())
        self.for_copies = {(block.call, block.kind): text for block, text in cut}

    def _marks(self, row: _Row) -> Iterator[tuple[Block, str]]:
        for block, piece in zip(sent_blocks(self.session, row.entry), row.pieces, strict=True):
            if piece.is_cut:
                yield block, cut_text(block, piece, self.tally)

    def splices(self) -> Iterator[Splice]:
        if self.mark_for_dropped:
            self._mark_dropped_turns()
        for row, *_ in self.kept:
            record = self.session.record(row)
            is_cut = self._replace_blocks(row, record)
            if self.agent.clear_token_counts(record) or is_cut:
                raw = self.session.raw(row)
                yield Splice(row.start, row.end, as_line(record).rstrip() + raw[len(raw.rstrip()) :])

    def _mark_dropped_turns(self) -> None:
        """The first prompt that has text gets the mark, or else the first reply or summary."""
        for kinds in ((PROMPT,), (REPLY, SUMMARY)):
            for row in (row for row, *_ in self.kept if row.kind in kinds):
                if texts := [block for block in self.session.blocks(row) if block.kind == "text"]:
                    marks = self.marks.setdefault(row, {})
                    marks[texts[-1]] = marks.get(texts[-1], texts[-1].text) + self.mark_for_dropped
                    return

    def _replace_blocks(self, row: Entry, record: Record) -> bool:
        sent = sent_blocks(self.session, row)
        copies = [block for block in self.session.agent.blocks(record) if block not in sent]
        marks = self.marks.get(row, {})
        replacements = [(block, marks[block]) for block in sent if block in marks]
        replacements += [(block, text) for block in copies if (text := self.for_copies.get((block.call, block.kind)))]
        for block, text in reversed(replacements):
            if block.kind != "call":
                self.agent.replace_block(record, block, text)
            elif path := self.agent.arguments_path(record, block):
                put(record, path, with_short_strings(value_at(record, path)))
        if replacements:
            self.agent.remove_copies(record)
            self.shortened.add(row)
        return bool(replacements)


def _read_again(draft: Draft[Any], splices: list[Splice], omitted: set[Entry], shortened: set[Entry]) -> Draft[Any]:
    """The splices change only the content of rows, so the new reading has the same rows in the same order."""
    old = draft.session
    new = old.agent.read(replace(old.origin, source=SplicedSource(old.source, splices))) if splices else old
    successor = dict(zip(old.entries, new.entries, strict=True))
    return replace(
        draft,
        session=new,
        chain=[successor[row] for row in draft.chain],
        rows=[successor[row] for row in draft.rows if row not in omitted],
        is_fitted=True,
        omitted={successor[row] for row in omitted},
        shortened={successor[row] for row in shortened},
    )
