"""How heavy a session's next request is, which rows make it so, and what budget would make it light enough."""

from __future__ import annotations

import re
from heapq import nlargest
from typing import NamedTuple

from ..analysis.loss import Analysis
from ..conversation.budget import MARK_TOKENS
from ..conversation.size import block_tokens, media_bytes, resumed_tokens, resumed_weights

_HEAVIEST_ROWS = 3
_NOTABLE_TOKENS, _NOTABLE_BYTES = 1000, 100_000  # A row below both is not worth naming.
_USUAL_BUDGET = 100_000  # tokens; half of the context window that most models have at least
_SMALLEST_BUDGET = 2000
_SHARE_OF_WINDOW = 0.6  # The rest is for the system prompt, the tools and the next turns.
_ABOUT_TOKENS = r"(?i)token|context|too long"
_STATED_WINDOW = r"(?i)(\d{4,8}) maximum|(?:maximum|limit)\D{1,40}(\d{4,8})\b(?! bytes)"


class HeavyRow(NamedTuple):
    line: int
    kind: str
    tokens: int
    size: int  # in bytes


class Weight:
    """The size of the next request. Measuring reads every row that is sent, so use `analysis.once(Weight)`."""

    def __init__(self, analysis: Analysis) -> None:
        self.tokens = resumed_tokens(analysis)
        self.text_bytes = self.media_bytes = 0
        self._tokens_without_media = self.tokens  # with a mark in the place of each piece
        self._rows = []
        for row, tokens in analysis.once(resumed_weights).items():
            blocks = analysis.session.blocks(row)
            media = [block for block in blocks if block.kind == "media"]
            text, each = sum(len(block.text) for block in blocks), media_bytes(row, blocks)
            self.text_bytes += text
            self.media_bytes += each * len(media)
            self._tokens_without_media -= sum(block_tokens(block, each) - MARK_TOKENS for block in media)
            self._rows.append(HeavyRow(row.line, row.kind, tokens, text + each * len(media)))

    @property
    def size(self) -> int:
        return self.text_bytes + self.media_bytes

    def is_media_to_blame(self, complaint: str) -> bool:
        """Media takes many bytes and few tokens, so it is no cause of a full context window."""
        return self.media_bytes > self.text_bytes and not re.search(_ABOUT_TOKENS, complaint)

    def heaviest_rows(self, complaint: str) -> list[HeavyRow]:
        by_size = self.is_media_to_blame(complaint)
        notable = (row for row in self._rows if row.tokens >= _NOTABLE_TOKENS or row.size >= _NOTABLE_BYTES)
        return nlargest(_HEAVIEST_ROWS, notable, key=lambda row: row.size if by_size else row.tokens)

    def budgets(self, complaint: str) -> list[int]:
        """Budgets for `--fit`, in whole thousands, that may end this error. The one that drops the least is first."""
        stated = re.search(_STATED_WINDOW, complaint) if re.search(_ABOUT_TOKENS, complaint) else None
        budget = int(int(stated[1] or stated[2]) * _SHARE_OF_WINDOW) if stated else 0
        if not 0 < budget < self.tokens:
            budget = min(_USUAL_BUDGET, self.tokens // 2)
        budgets = [budget // 1000 * 1000] if budget >= _SMALLEST_BUDGET else []
        if self.is_media_to_blame(complaint):
            # The room that is left must hold no picture, or `--fit` would keep one.
            budgets.insert(0, (self._tokens_without_media + 1500) // 1000 * 1000)
        return budgets
