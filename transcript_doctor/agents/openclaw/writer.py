"""OpenClaw's plain messages are pi's, in OpenClaw's own place."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import cast

from ...adapter.rescue import Draft, NewSession
from ...adapter.writer import PlainMessage
from ..pi.session import PiSession
from ..pi.writer import PiWriter, plain_lines
from .detect import INTERNAL_MARKER
from .rescue import placed
from .session import ClawSession


class OpenClawWriter(PiWriter):
    def plain_session(self, draft: Draft[PiSession], messages: Iterable[PlainMessage]) -> NewSession:
        return placed(cast(Draft[ClawSession], draft), partial(plain_lines, draft, messages))

    def as_prompt(self, text: str) -> str:
        """A line that opens internal context is quoted, so that it opens none."""
        return INTERNAL_MARKER.sub(lambda line: f"> {line[0].lstrip()}", text)
